package depot;

import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.plan.RelTraitSet;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rex.RexNode;

/** The engine's own filter, which tests the terms of its condition from left to right. */
public final class DepotFilter extends Filter {
  public DepotFilter(RelOptCluster cluster, RelTraitSet traits, RelNode input, RexNode condition) {
    super(cluster, traits, input, condition);
  }

  @Override public Filter copy(RelTraitSet traits, RelNode input, RexNode condition) {
    return new DepotFilter(getCluster(), traits, input, condition);
  }
}
