package hepegg.driver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import hepegg.driver.program.Program;
import hepegg.driver.program.ProgramParser;
import hepegg.driver.run.FiringLog;
import hepegg.driver.run.LeafOrder;
import hepegg.driver.run.Runner;
import hepegg.driver.run.Stopped;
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
      run(new Request(json), answer);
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

  private static void run(Request request, ObjectNode answer) {
    Program program = ProgramParser.parse(request.program());
    if (CALCITE != null && !CALCITE.startsWith(program.calcite() + ".")) {
      throw new BadRequest("the program is for Calcite " + program.calcite()
          + ", and this driver holds " + CALCITE);
    }
    RelNode before = PlanSource.build(request, program);
    answer.put("before", RelOptUtil.toString(before));

    if (program.bottomUp()) {
      LeafOrder.setPinned(request.flag("pin", true));
    }
    FiringLog log = request.newLog(request.wants("trace"));
    Runner runner = new Runner(program, log);
    try {
      answer.put("plan", RelOptUtil.toString(runner.run(before)));
    } finally {
      answer.set("firings",
          Json.strings(log.rules().stream().map(program.declarations()::nameOf).toList()));
      if (request.wants("trace")) {
        answer.set("trace", Json.strings(log.plans()));
      }
    }
    answer.put("nanos", runner.nanos());
    if (program.declarations().hasExterns()) {
      answer.put("inexact", true);
    }
  }
}
