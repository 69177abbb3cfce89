package hepegg.driver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import hepegg.driver.json.PlanWriter;
import hepegg.driver.own.OwnClasses;
import hepegg.driver.program.Program;
import hepegg.driver.program.ProgramParser;
import hepegg.driver.run.FiringLog;
import hepegg.driver.run.LeafOrder;
import hepegg.driver.run.OneFiring;
import hepegg.driver.run.PeakMemory;
import hepegg.driver.run.Runner;
import hepegg.driver.run.Stopped;
import hepegg.driver.run.Timing;
import hepegg.driver.run.Volcano;
import hepegg.export.DeclarationText;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;

/** Answers one request. */
final class Driver {
  private static final String CALCITE = Driver.class.getPackage().getImplementationVersion();

  private Driver() {
  }

  /** Never throws: a failure is added to what the answer holds by then. */
  static ObjectNode answer(String line) {
    ObjectNode answer = Json.object().putNull("name");
    try {
      JsonNode json = Json.parse("the request", line);
      answer.set("name", json.get("name"));
      if (json.has("describe")) {
        describeRule(Json.string(json, "describe"), answer);
      } else {
        run(new Request(json), answer);
      }
    } catch (BadRequest e) {
      answer.put("error", e.getMessage()).put("kind", "request");
    } catch (Stopped e) {
      answer.put("error", e.getMessage()).put("kind", e.kind());
    } catch (StackOverflowError e) {
      answer.put("error", "Calcite overflowed its stack").put("kind", "overflow");
    } catch (RuntimeException | Error e) {
      answer.put("error", e.getClass().getSimpleName() + ": " + BadRequest.describe(e))
          .put("kind", "calcite");
    }
    if (answer.has("error")) {
      answer.remove("plan");
    }
    return answer;
  }

  /** Gives the declarations of a rule on the class path, if there is one of that name. */
  private static void describeRule(String name, ObjectNode answer) {
    OwnClasses.rule(name).ifPresent(rule -> {
      DeclarationText declarations = new DeclarationText();
      declarations.extern(name, rule, Optional.empty());
      answer.put("declarations", declarations.toString());
    });
  }

  private static void run(Request request, ObjectNode answer) {
    Program program = ProgramParser.parse(request.program());
    if (request.json().has("apply")) {
      OneFiring.attempt(program.declarations().declared(Json.string(request.json(), "apply")),
          new PlanSource(request, program).build(), answer);
      return;
    }
    LeafOrder.Mode order = leafOrder(program, request);
    // Changing the order discards compiled code, so other programs leave it as it is.
    if (program.bottomUp()) {
      LeafOrder.set(order);
    }
    PlanSource source = new PlanSource(request, program);
    RelNode before = source.build();
    describe(before, "before", request, answer);
    RelNode after = request.wants("volcano")
        ? search(before, program, answer) : optimize(before, program, request, answer);
    describe(after, "plan", request, answer);
    if (program.declarations().hasExterns()) {
      answer.put("inexact", true);
    }
    if (request.wants("time")) {
      time(source.copies(before), program, request, answer);
    }
    if (request.wants("memory")) {
      answer.put("peak_heap_bytes", PeakMemory.heapBytes())
          .put("peak_rss_bytes", PeakMemory.residentBytes().orElse(null));
    }
  }

  private static LeafOrder.Mode leafOrder(Program program, Request request) {
    String scheduler = Integer.parseInt(CALCITE.split("\\.")[1]) < 40 ? "1.35" : "1.42";
    if (program.calcite() == null || program.calcite().equals(scheduler)) {
      return request.flag("pin", true) ? LeafOrder.Mode.PINNED : LeafOrder.Mode.UNMODIFIED;
    }
    if (program.calcite().equals("1.35") && request.wants("emulate")) {
      return LeafOrder.Mode.REVERSED;
    }
    throw new BadRequest("the program is for Calcite " + program.calcite()
        + ", and this driver holds " + CALCITE);
  }

  private static RelNode optimize(RelNode plan, Program program, Request request,
      ObjectNode answer) {
    FiringLog log = request.newLog(request.wants("trace"));
    Runner runner = new Runner(program, log);
    try {
      RelNode result = runner.run(plan);
      answer.put("nanos", runner.nanos());
      return result;
    } finally {
      answer.set("firings", Json.strings(log.names(program.declarations()::nameOf)));
      if (request.wants("trace")) {
        answer.set("trace", Json.strings(log.plans()));
      }
    }
  }

  private static RelNode search(RelNode plan, Program program, ObjectNode answer) {
    Volcano planner = Volcano.of(plan);
    RelNode best = planner.run(program, plan);
    answer.put("nanos", planner.nanos()).put("matches", planner.matches())
        .put("best_cost", planner.bestCost()).put("cost", Volcano.cost(best));
    return best;
  }

  private static void describe(RelNode plan, String key, Request request, ObjectNode answer) {
    if (request.flag("text", true)) {
      answer.put(key, RelOptUtil.toString(plan));
    }
    if (request.wants("json")) {
      PlanWriter writer = PlanWriter.of(plan, new RelNode[0]);
      answer.put(key + "_json", writer.json().toString()).set("classes", writer.ownClasses());
    }
    if (request.wants("types")) {
      List<String> lines = new ArrayList<>();
      TypeListing.append(plan, lines);
      answer.set(key + "_types", Json.strings(lines));
    }
    if (request.wants("metadata")) {
      answer.set(key + "_metadata", Json.strings(MetadataListing.of(plan)));
    }
  }

  private static void time(Supplier<RelNode> plans, Program program, Request request,
      ObjectNode answer) {
    LeafOrder.set(LeafOrder.Mode.UNMODIFIED);
    AtomicReference<RelNode> last = new AtomicReference<>();
    Timing timing = Timing.measure(() -> {
      RelNode plan = plans.get();
      if (request.wants("volcano")) {
        last.set(Volcano.of(plan).run(program, plan));
        return Volcano.of(plan).nanos();
      }
      // Only `repeat` needs a listener, to learn whether a round fired.
      Runner runner = new Runner(program, program.repeats() ? request.newLog(false) : null);
      last.set(runner.run(plan));
      return runner.nanos();
    }, request.warmSeconds());
    answer.set("first_nanos", answer.get("nanos"));
    answer.put("nanos", timing.nanos()).put("runs", timing.runs()).put("settled", timing.settled());
    if (request.flag("text", true)) {
      answer.put("timed_plan_same",
          RelOptUtil.toString(last.get()).equals(answer.get("plan").textValue()));
    }
  }
}
