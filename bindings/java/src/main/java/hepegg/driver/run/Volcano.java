package hepegg.driver.run;

import hepegg.driver.program.Program;
import hepegg.driver.schema.Types;
import org.apache.calcite.plan.ConventionTraitDef;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.plan.volcano.VolcanoPlanner;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.metadata.RelMetadataQuery;
import org.apache.calcite.rex.RexBuilder;

/** The real VolcanoPlanner, with finite costs for logical operators. It makes one run. */
public final class Volcano extends VolcanoPlanner {
  private final int budget;
  private int matches;
  private long nanos;

  private Volcano(int budget) {
    super(Clusters.CONTEXT);
    this.budget = budget;
    addRelTraitDef(ConventionTraitDef.INSTANCE);
    setNoneConventionHasInfiniteCost(false);
    setExecutor(Clusters.EXECUTOR);
  }

  /** A cluster whose planner is a new one, which may fire {@code budget} matches. */
  public static RelOptCluster cluster(int budget) {
    return RelOptCluster.create(new Volcano(budget), new RexBuilder(Types.FACTORY));
  }

  /** The planner of a plan that was built in such a cluster. */
  public static Volcano of(RelNode plan) {
    return (Volcano) plan.getCluster().getPlanner();
  }

  /** Searches with the rules that the program registers. Its instructions play no part. */
  public RelNode run(Program program, RelNode plan) {
    program.stages().forEach(stage -> stage.settings().registered().forEach(this::addRule));
    long start = System.nanoTime();
    setRoot(plan);
    RelNode best = findBestExp();
    nanos = System.nanoTime() - start;
    return best;
  }

  // The planner calls this once before each rule's body.
  @Override public void checkCancel() {
    matches++;
    if (matches > budget) {
      throw new Stopped("budget", "the queue is not empty after " + budget + " matches");
    }
  }

  public int matches() {
    return matches;
  }

  public long nanos() {
    return nanos;
  }

  /** What the planner holds the root to cost, which may rest on estimates of other members. */
  public double bestCost() {
    return getCost(getRoot(), getRoot().getCluster().getMetadataQuery()).getRows();
  }

  /** What a plan costs on its own. */
  public static double cost(RelNode plan) {
    plan.getCluster().invalidateMetadataQuery();
    RelMetadataQuery metadata = plan.getCluster().getMetadataQuery();
    return metadata.getCumulativeCost(plan).getRows();
  }
}
