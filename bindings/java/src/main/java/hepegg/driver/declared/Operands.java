package hepegg.driver.declared;

import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.plan.RelRule;
import org.apache.calcite.plan.hep.HepRelVertex;
import org.apache.calcite.rel.RelNode;

/**
 * Turns a pattern into Calcite operands: one for each operator, and none for a variable, since
 * the fired-rules cache is keyed on what the operands bind.
 *
 * <p>Positional operands cannot skip an input. Where a variable comes before an operator, the
 * operands are therefore unordered, and each accepts only the input at its own position.
 */
final class Operands {
  private final Term.Apply pattern;
  private final Operands parent;
  private final int position;
  /** The node that this operand accepted last; Calcite tries a parent before its children. */
  private RelNode accepted;

  private Operands(Term.Apply pattern, Operands parent, int position) {
    this.pattern = pattern;
    this.parent = parent;
    this.position = position;
  }

  static RelRule.OperandTransform of(Term.Apply pattern) {
    return new Operands(pattern, null, 0)::build;
  }

  static RelNode operatorOf(RelNode node) {
    return node instanceof HepRelVertex vertex ? vertex.getCurrentRel() : node;
  }

  private RelRule.Done build(RelRule.OperandBuilder builder) {
    List<RelRule.OperandTransform> children = new ArrayList<>();
    boolean skips = false;
    for (int i = 0; i < pattern.inputs().size(); i++) {
      if (pattern.inputs().get(i) instanceof Term.Apply child) {
        skips |= i > children.size();
        children.add(new Operands(child, this, i)::build);
      }
    }
    RelRule.OperandDetailBuilder<DeclaredRel> operand =
        builder.operand(DeclaredRel.class).predicate(this::accepts);
    if (children.isEmpty()) {
      return operand.anyInputs();
    }
    RelRule.OperandTransform[] array = children.toArray(new RelRule.OperandTransform[0]);
    return skips ? operand.unorderedInputs(array) : operand.inputs(array);
  }

  private boolean accepts(DeclaredRel rel) {
    if (rel.operator() != pattern.operator()
        || parent != null && operatorOf(parent.accepted.getInput(position)) != rel) {
      return false;
    }
    accepted = rel;
    return true;
  }
}
