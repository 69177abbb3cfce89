package hepegg;

import com.fasterxml.jackson.databind.node.ObjectNode;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import hepegg.driver.json.PlanWriter;
import hepegg.export.DeclarationText;
import hepegg.export.SchemaText;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.calcite.plan.RelOptListener;
import org.apache.calcite.plan.RelOptPlanner;
import org.apache.calcite.plan.RelOptRuleCall;
import org.apache.calcite.rel.RelNode;

/**
 * Records the firings of planners, with all their types, and has hepegg check each.
 *
 * <pre>{@code
 * try (Audit audit = new Audit()) {
 *   audit.watch(planner).findBestExp();
 * }
 * }</pre>
 *
 * <p>Closing it fails the test, with a witness, if a rule is wrong, loops or cannot be checked.
 */
public final class Audit implements AutoCloseable {
  private static final int DEFAULT_BUDGET = 2000;

  private final DeclarationText declarations = new DeclarationText();
  private final SchemaText schema = new SchemaText();
  private final StringBuilder firings = new StringBuilder();
  private int budget = DEFAULT_BUDGET;
  private boolean allowsUnchecked;
  private int runs;

  /** Records a planner from now on, and returns it. It may be of any kind. */
  public synchronized <P extends RelOptPlanner> P watch(P planner) {
    planner.addListener(new Recorder(runs++));
    return planner;
  }

  /** Sets after how many firings a planner is stopped and the test fails; by default 2,000. */
  public Audit budget(int most) {
    budget = most;
    return this;
  }

  /** Adds a line such as {@code operator MyJoin is join ignoring cost}. */
  public synchronized Audit declare(String line) {
    declarations.declare(line);
    return this;
  }

  /** Lets a test pass although no firing of some rule could be checked. */
  public Audit allowUnchecked() {
    allowsUnchecked = true;
    return this;
  }

  /** Checks the firings since the last call: one verdict for each rule, and one for each loop. */
  public synchronized List<Verdict> verdicts() {
    String recorded = firings.toString();
    firings.setLength(0);
    return recorded.isEmpty() ? List.of() : Command.run(
        List.of("audit", "firings.jsonl", "-s", "schema.sql", "--operators", "own.hep", "--json"),
        Map.of("firings.jsonl", recorded, "schema.sql", schema.toString(),
            "own.hep", declarations.toString()), UnaryOperator.identity());
  }

  @Override public void close() {
    Verdict.assertRight(verdicts(), allowsUnchecked);
  }

  private synchronized void record(RelOptRuleCall call, RelNode result, int run) {
    ObjectNode line = Json.object().put("rule", call.getRule().toString()).put("run", run);
    line.putArray("ids").add(call.rels[0].getId()).add(result.getId());
    try {
      line.put("before", written(call.rels[0], call)).put("after", written(result, call));
    } catch (BadRequest e) {
      line.put("before", "").put("after", "").put("error", e.getMessage());
    }
    firings.append(line).append('\n');
  }

  private String written(RelNode plan, RelOptRuleCall call) {
    PlanWriter writer = PlanWriter.of(plan, call.rels);
    writer.operators().forEach(declarations::operator);
    schema.add(writer);
    return writer.json().toString();
  }

  private final class Recorder implements RelOptListener {
    private final int run;
    private int fired;

    Recorder(int run) {
      this.run = run;
    }

    @Override public void ruleProductionSucceeded(RuleProductionEvent event) {
      if (event.isBefore() && event.getRel() != null) {
        record(event.getRuleCall(), event.getRel(), run);
        if (++fired > budget) {
          Verdict.assertRight(verdicts(), true);
          throw new AssertionError("the planner fires more than " + budget
              + " times; if that is as it should be, raise Audit.budget");
        }
      }
    }

    @Override public void ruleAttempted(RuleAttemptedEvent event) {
    }

    @Override public void relEquivalenceFound(RelEquivalenceEvent event) {
    }

    @Override public void relDiscarded(RelDiscardedEvent event) {
    }

    @Override public void relChosen(RelChosenEvent event) {
    }
  }
}
