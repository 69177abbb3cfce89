package hepegg.driver.json;

import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.apache.calcite.plan.hep.HepRelVertex;
import org.apache.calcite.plan.volcano.RelSubset;
import org.apache.calcite.rel.RelCollation;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.logical.LogicalSort;

/** The operators that a planner's vertices and sets stand for. */
final class StandIns {
  private final List<RelNode> matched;
  private final Map<RelNode, RelNode> members = new IdentityHashMap<>();

  StandIns(RelNode[] matched) {
    this.matched = List.of(matched);
  }

  RelNode operator(RelNode rel) {
    if (rel instanceof HepRelVertex vertex) {
      return operator(vertex.getCurrentRel());
    }
    return rel instanceof RelSubset subset
        ? operator(members.computeIfAbsent(subset, key -> member(subset))) : rel;
  }

  /** A set that promises an order will get a sort, if its member has none. */
  private RelNode member(RelSubset subset) {
    RelNode member = matched.stream().skip(1).filter(subset.getRelList()::contains).findFirst()
        .orElseGet(subset::getOriginal);
    return subset.getTraitSet().stream()
        .filter(trait -> trait instanceof RelCollation order && !order.getKeys().isEmpty())
        .filter(order -> !member.getTraitSet().contains(order)).findFirst()
        .<RelNode>map(order -> LogicalSort.create(member, (RelCollation) order, null, null))
        .orElse(member);
  }
}
