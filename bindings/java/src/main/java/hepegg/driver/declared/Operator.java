package hepegg.driver.declared;

import hepegg.driver.base.BadRequest;
import java.util.List;
import org.apache.calcite.plan.Convention;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.rel.RelNode;

/** An operator that a program declares. */
public record Operator(String name, int arity, Convention convention, boolean converter) {
  /** Makes a node of this operator. */
  public RelNode apply(RelOptCluster cluster, List<RelNode> inputs) {
    if (inputs.size() != arity) {
      throw new BadRequest(name + " takes " + arity + " inputs, not " + inputs.size());
    }
    return converter
        ? new DeclaredRel.Converting(cluster, this, inputs)
        : new DeclaredRel(cluster, this, inputs);
  }
}
