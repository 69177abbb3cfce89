package hepegg.driver.declared;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.calcite.rel.RelNode;

/** One side of a rewrite. */
public sealed interface Term {
  /** Builds this term as the result of a match at {@code matched}. */
  RelNode build(RelNode matched, Map<String, RelNode> variables);

  /** A variable such as {@code ?x}, which stands for a vertex. */
  record Variable(String name) implements Term {
    @Override public RelNode build(RelNode matched, Map<String, RelNode> variables) {
      return variables.get(name);
    }
  }

  /** The matched operator with its current inputs, written {@code @}. */
  record Matched() implements Term {
    @Override public RelNode build(RelNode matched, Map<String, RelNode> variables) {
      return matched.copy(matched.getTraitSet(), matched.getInputs());
    }
  }

  /** An operator over its inputs. */
  record Apply(Operator operator, List<Term> inputs) implements Term {
    @Override public RelNode build(RelNode matched, Map<String, RelNode> variables) {
      List<RelNode> built = new ArrayList<>(inputs.size());
      inputs.forEach(input -> built.add(input.build(matched, variables)));
      return operator.apply(matched.getCluster(), built);
    }
  }
}
