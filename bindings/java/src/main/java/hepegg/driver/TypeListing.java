package hepegg.driver;

import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.plan.hep.HepRelVertex;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexCorrelVariable;
import org.apache.calcite.rex.RexDynamicParam;
import org.apache.calcite.rex.RexFieldAccess;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexLocalRef;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexOver;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.rex.RexSubQuery;
import org.apache.calcite.rex.RexUtil;

/**
 * Lists a plan's types as Calcite spells them, one line for each operator in pre-order: its
 * columns, then every node of its expressions. Being apart from plan JSON, it can check that.
 */
final class TypeListing extends RexShuttle {
  private final List<RexNode> nodes = new ArrayList<>();

  private TypeListing() {
  }

  static void append(RelNode rel, List<String> lines) {
    if (rel instanceof HepRelVertex vertex) {
      append(vertex.getCurrentRel(), lines);
      return;
    }
    TypeListing listing = new TypeListing();
    rel.accept(listing);
    lines.add(rel.getRelTypeName() + " " + spell(RelOptUtil.getFieldTypeList(rel.getRowType()))
        + " " + spell(RexUtil.types(listing.nodes)));
    for (RexNode node : listing.nodes) {
      if (node instanceof RexSubQuery query) {
        append(query.rel, lines);
      }
    }
    rel.getInputs().forEach(input -> append(input, lines));
  }

  private static List<String> spell(List<RelDataType> types) {
    return types.stream().map(RelDataType::getFullTypeString).toList();
  }

  private RexNode note(RexNode node) {
    nodes.add(node);
    return node;
  }

  @Override public RexNode visitCall(RexCall call) {
    return note(super.visitCall(call));
  }

  @Override public RexNode visitOver(RexOver over) {
    return note(super.visitOver(over));
  }

  @Override public RexNode visitSubQuery(RexSubQuery query) {
    return note(super.visitSubQuery(query));
  }

  @Override public RexNode visitFieldAccess(RexFieldAccess access) {
    return note(super.visitFieldAccess(access));
  }

  @Override public RexNode visitInputRef(RexInputRef reference) {
    return note(reference);
  }

  @Override public RexNode visitLocalRef(RexLocalRef reference) {
    return note(reference);
  }

  @Override public RexNode visitLiteral(RexLiteral literal) {
    return note(literal);
  }

  @Override public RexNode visitCorrelVariable(RexCorrelVariable variable) {
    return note(variable);
  }

  @Override public RexNode visitDynamicParam(RexDynamicParam parameter) {
    return note(parameter);
  }
}
