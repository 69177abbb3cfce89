package hepegg.driver.declared;

import java.util.Map;
import org.apache.calcite.plan.CommonRelSubExprRule;
import org.apache.calcite.plan.Convention;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.RelOptRuleCall;
import org.apache.calcite.plan.RelRule;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.convert.ConverterRule;
import org.apache.calcite.tools.RelBuilderFactory;

/** The three kinds of Calcite rule that a program can declare. */
public final class DeclaredRules {
  /** Each kind's class, by its keyword. */
  public static final Map<String, Class<? extends RelOptRule>> CLASSES =
      Map.of("rewrite", Plain.class, "converter", Converting.class, "common", Common.class);

  private DeclaredRules() {
  }

  public static RelOptRule rewrite(Rewrite rewrite) {
    return new Plain(rewrite);
  }

  public static RelOptRule common(Rewrite rewrite) {
    return new Common(rewrite);
  }

  public static RelOptRule converter(Rewrite rewrite, boolean guaranteed, Convention from,
      Convention to) {
    Operator operator = rewrite.pattern().operator();
    ConverterRule.Config config = ConverterRule.Config.INSTANCE
        .withConversion(DeclaredRel.class, rel -> rel.operator() == operator, from, to, "Declared")
        .withDescription(rewrite.description())
        .as(ConverterRule.Config.class);
    return new Converting(config, rewrite, guaranteed);
  }

  private static Settings settings(Rewrite rewrite) {
    return new Settings(rewrite.description(), Operands.of(rewrite.pattern()));
  }

  private static final class Plain extends RelRule<Settings> {
    private final Rewrite rewrite;

    Plain(Rewrite rewrite) {
      super(settings(rewrite));
      this.rewrite = rewrite;
    }

    @Override public void onMatch(RelOptRuleCall call) {
      rewrite.apply(call.rel(0)).forEach(call::transformTo);
    }
  }

  private static final class Common extends CommonRelSubExprRule {
    private final Rewrite rewrite;

    Common(Rewrite rewrite) {
      super(settings(rewrite));
      this.rewrite = rewrite;
    }

    @Override public void onMatch(RelOptRuleCall call) {
      rewrite.apply(call.rel(0)).forEach(call::transformTo);
    }
  }

  private static final class Converting extends ConverterRule {
    private final Rewrite rewrite;
    private final boolean guaranteed;

    Converting(ConverterRule.Config config, Rewrite rewrite, boolean guaranteed) {
      super(config);
      this.rewrite = rewrite;
      this.guaranteed = guaranteed;
    }

    @Override public boolean isGuaranteed() {
      return guaranteed;
    }

    // Calcite's trait-matching companion skips the operand's predicate, so this may see any node.
    @Override public RelNode convert(RelNode rel) {
      return rewrite.apply(rel).stream().findFirst().orElse(null);
    }
  }

  /** The least that Calcite's rule constructors need. */
  private record Settings(String description, RelRule.OperandTransform operandSupplier)
      implements CommonRelSubExprRule.Config {
    @Override public RelOptRule toRule() {
      throw new UnsupportedOperationException("a declared rule is made from its rewrite");
    }

    @Override public RelRule.Config withRelBuilderFactory(RelBuilderFactory factory) {
      throw new UnsupportedOperationException("a declared rule uses no builder");
    }

    @Override public RelRule.Config withDescription(String newDescription) {
      return new Settings(newDescription, operandSupplier);
    }

    @Override public RelRule.Config withOperandSupplier(RelRule.OperandTransform operands) {
      return new Settings(description, operands);
    }
  }
}
