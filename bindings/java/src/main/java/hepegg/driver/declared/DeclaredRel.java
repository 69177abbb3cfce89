package hepegg.driver.declared;

import hepegg.driver.schema.Types;
import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.plan.ConventionTraitDef;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.plan.RelTraitDef;
import org.apache.calcite.plan.RelTraitSet;
import org.apache.calcite.rel.AbstractRelNode;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.RelWriter;
import org.apache.calcite.rel.convert.Converter;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.sql.type.SqlTypeName;

/** A node of a declared operator. It has one row and costs 1, as any plain operator does. */
public class DeclaredRel extends AbstractRelNode {
  private static final RelDataType ROW_TYPE =
      Types.FACTORY.builder().add("x", SqlTypeName.INTEGER).build();

  private final Operator operator;
  private final List<RelNode> inputs;

  DeclaredRel(RelOptCluster cluster, Operator operator, List<RelNode> inputs) {
    super(cluster, cluster.traitSetOf(operator.convention()));
    this.operator = operator;
    this.inputs = new ArrayList<>(inputs);
  }

  Operator operator() {
    return operator;
  }

  @Override public List<RelNode> getInputs() {
    return inputs;
  }

  @Override public void replaceInput(int position, RelNode input) {
    inputs.set(position, input);
    recomputeDigest();
  }

  @Override public RelNode copy(RelTraitSet traits, List<RelNode> newInputs) {
    return operator.apply(getCluster(), newInputs);
  }

  @Override protected RelDataType deriveRowType() {
    return ROW_TYPE;
  }

  @Override public String getRelTypeName() {
    return operator.name();
  }

  @Override public RelWriter explainTerms(RelWriter writer) {
    for (int i = 0; i < inputs.size(); i++) {
      writer.input("input#" + i, inputs.get(i));
    }
    return writer;
  }

  @Override public boolean deepEquals(Object other) {
    if (!(other instanceof DeclaredRel that) || operator != that.operator) {
      return false;
    }
    for (int i = 0; i < inputs.size(); i++) {
      if (!inputs.get(i).deepEquals(that.inputs.get(i))) {
        return false;
      }
    }
    return true;
  }

  @Override public int deepHashCode() {
    int hash = operator.name().hashCode();
    for (RelNode input : inputs) {
      hash = hash * 31 + input.deepHashCode();
    }
    return hash;
  }

  /** A node of an operator declared as a converter. */
  static final class Converting extends DeclaredRel implements Converter {
    Converting(RelOptCluster cluster, Operator operator, List<RelNode> inputs) {
      super(cluster, operator, inputs);
    }

    @Override public RelTraitSet getInputTraits() {
      return getInput().getTraitSet();
    }

    @Override public RelTraitDef<?> getTraitDef() {
      return ConventionTraitDef.INSTANCE;
    }

    @Override public RelNode getInput() {
      return getInput(0);
    }
  }
}
