package hepegg.driver.declared;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.calcite.rel.RelNode;

/** A pattern over declared operators and the results it offers. */
public record Rewrite(String description, Term.Apply pattern, List<Term> results) {
  /** The results for a node that the operands matched; none if a repeated variable disagrees. */
  List<RelNode> apply(RelNode matched) {
    Map<String, RelNode> variables = new HashMap<>();
    return bind(pattern, matched, variables)
        ? results.stream().map(result -> result.build(matched, variables)).toList()
        : List.of();
  }

  private static boolean bind(Term term, RelNode node, Map<String, RelNode> variables) {
    if (term instanceof Term.Variable variable) {
      return variables.computeIfAbsent(variable.name(), name -> node) == node;
    }
    Term.Apply apply = (Term.Apply) term;
    RelNode rel = Operands.operatorOf(node);
    if (!(rel instanceof DeclaredRel declared) || declared.operator() != apply.operator()) {
      return false;
    }
    for (int i = 0; i < apply.inputs().size(); i++) {
      if (!bind(apply.inputs().get(i), rel.getInput(i), variables)) {
        return false;
      }
    }
    return true;
  }
}
