package hepegg.driver.run;

import hepegg.driver.base.Reflect;
import hepegg.driver.program.Program;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.calcite.plan.RelOptListener;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.RelOptRuleCall;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.plan.hep.HepPlanner;
import org.apache.calcite.plan.hep.HepRelVertex;
import org.apache.calcite.rel.RelNode;

/** Records the firings that count toward a match limit, and stops a run that goes on too long. */
public final class FiringLog implements RelOptListener {
  private static final Method INTERN = Reflect.method(HepPlanner.class, "addRelToGraph");

  /** Each is a rule or a pass. */
  private final List<Object> fired = new ArrayList<>();
  private final List<String> plans = new ArrayList<>();
  private final int budget;
  private final int seconds;
  private final boolean tracing;
  private final long start = System.nanoTime();
  private boolean graphChanged;

  public FiringLog(int budget, int seconds, boolean tracing) {
    this.budget = budget;
    this.seconds = seconds;
    this.tracing = tracing;
  }

  public int count() {
    return fired.size();
  }

  /** What fired, in order. A pass goes by its instruction. */
  public List<String> names(Function<RelOptRule, String> nameOf) {
    return fired.stream().map(step -> step instanceof RelOptRule rule
        ? nameOf.apply(rule) : ((Program.Pass) step).instruction()).toList();
  }

  /** Records a pass that changed the plan. */
  void passed(Program.Pass pass, RelNode result) {
    add(pass, result);
  }

  private void add(Object step, RelNode plan) {
    if (fired.size() == budget) {
      throw new Stopped("budget", "the program fires more than " + budget + " times");
    }
    fired.add(step);
    if (tracing) {
      plans.add(RelOptUtil.toString(plan));
    }
  }

  /** The plan text after each firing, when tracing. */
  public List<String> plans() {
    return plans;
  }

  @Override public void ruleProductionSucceeded(RuleProductionEvent event) {
    if (event.isBefore()) {
      graphChanged = false;
    } else if (graphChanged || !isNoOp(event)) {
      add(event.getRuleCall().getRule(), event.getRuleCall().getPlanner().getRoot());
    }
  }

  /**
   * A firing that left the graph alone gave either the matched vertex or one of its parents, and
   * only the second counts. Interning the result again tells which, and changes nothing.
   */
  private static boolean isNoOp(RuleProductionEvent event) {
    RelOptRuleCall call = event.getRuleCall();
    Object[] arguments = new Object[INTERN.getParameterCount()];
    arguments[0] = event.getRel();
    HepRelVertex result = (HepRelVertex) Reflect.call(INTERN, call.getPlanner(), arguments);
    return result.getCurrentRel() == call.rel(0);
  }

  @Override public void relEquivalenceFound(RelEquivalenceEvent event) {
    graphChanged = true;
  }

  @Override public void ruleAttempted(RuleAttemptedEvent event) {
    if (System.nanoTime() - start > seconds * 1_000_000_000L) {
      throw new Stopped("timeout", "the program runs for more than " + seconds + " s");
    }
  }

  @Override public void relDiscarded(RelDiscardedEvent event) {
  }

  @Override public void relChosen(RelChosenEvent event) {
  }
}
