package hepegg.driver.run;

import com.fasterxml.jackson.databind.node.ObjectNode;
import hepegg.driver.json.PlanWriter;
import org.apache.calcite.plan.RelOptListener;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.hep.HepMatchOrder;
import org.apache.calcite.plan.hep.HepPlanner;
import org.apache.calcite.plan.hep.HepProgram;
import org.apache.calcite.plan.hep.HepRelVertex;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.convert.ConverterRule;
import org.apache.calcite.util.ControlFlowException;

/** Has the real HepPlanner try one rule on the root of a plan, and nowhere else. */
public final class OneFiring implements RelOptListener {
  private final ObjectNode answer;
  private final RelNode root;

  private OneFiring(ObjectNode answer, RelNode root) {
    this.answer = answer;
    this.root = root;
  }

  /** Says in the answer whether the rule's body ran, and what it gave if anything. */
  public static void attempt(RelOptRule rule, RelNode plan, ObjectNode answer) {
    HepPlanner planner = new HepPlanner(HepProgram.builder().addMatchOrder(HepMatchOrder.TOP_DOWN)
        .addRuleInstance(rule).build(), Clusters.CONTEXT);
    planner.setExecutor(Clusters.EXECUTOR);
    planner.setRoot(plan);
    if (rule instanceof ConverterRule converter) {
      planner.changeTraits(planner.getRoot(), plan.getTraitSet().replace(converter.getOutTrait()));
    }
    planner.addListener(new OneFiring(answer, ((HepRelVertex) planner.getRoot()).getCurrentRel()));
    answer.put("matched", false);
    try {
      planner.findBestExp();
    } catch (ControlFlowException seenEnough) {
      // The answer has all there is to know of the root.
    }
  }

  @Override public void ruleAttempted(RuleAttemptedEvent event) {
    if (event.getRel() != root) {
      throw new ControlFlowException();
    }
    answer.put("matched", true);
  }

  @Override public void ruleProductionSucceeded(RuleProductionEvent event) {
    PlanWriter result = PlanWriter.of(event.getRel(), new RelNode[0]);
    answer.put("plan_json", result.json().toString()).set("classes", result.ownClasses());
    throw new ControlFlowException();
  }

  @Override public void relEquivalenceFound(RelEquivalenceEvent event) {
  }

  @Override public void relDiscarded(RelDiscardedEvent event) {
  }

  @Override public void relChosen(RelChosenEvent event) {
  }
}
