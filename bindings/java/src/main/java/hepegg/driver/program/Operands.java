package hepegg.driver.program;

import hepegg.driver.base.Reflect;
import hepegg.driver.base.Tokens;
import hepegg.driver.own.OwnClasses;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.RelOptRuleOperand;
import org.apache.calcite.plan.RelOptRuleOperandChildren;
import org.apache.calcite.plan.RelRule;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Calc;
import org.apache.calcite.rel.core.Correlate;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.core.SetOp;
import org.apache.calcite.rel.core.Sort;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexOver;
import org.apache.calcite.rex.RexUtil;

/**
 * A change to a rule's operands for one kind of operator: to the nth, or to all if that is 0.
 * They then ask for {@code type}, unless that is null, and for {@code test} too.
 */
record Operands(Class<?> kind, int nth, Class<? extends RelNode> type, Predicate<RelNode> test) {
  private static final String CORE = "org.apache.calcite.rel.core";

  /** Reads what follows {@code operand}. */
  static Operands readClass(Tokens line) {
    String name = line.next("an operator class");
    Class<? extends RelNode> type = Stream.of("rel.core.", "rel.logical.", "adapter.enumerable.")
        .flatMap(place -> Reflect.optionalClass(place + name).stream())
        .filter(RelNode.class::isAssignableFrom)
        .<Class<? extends RelNode>>map(found -> found.asSubclass(RelNode.class)).findFirst()
        .or(() -> OwnClasses.named(name, RelNode.class))
        .orElseThrow(() -> line.error("the class path has no operator " + name));
    Class<?> kind = type;
    while (kind.getSuperclass() != null && !kind.getPackageName().equals(CORE)) {
      kind = kind.getSuperclass();
    }
    return new Operands(kind, number(line), type, rel -> true);
  }

  /** Reads what follows {@code if}. */
  static Operands readGuard(Tokens line) {
    String word = Variants.word(line);
    String name = word.substring(0, 1).toUpperCase(Locale.ROOT) + word.substring(1);
    Optional<Class<?>> kind = Reflect.optionalClass("rel.core." + name);
    int nth = number(line);
    boolean wanted = !line.take("not");
    Predicate<RelNode> test = guard(Variants.word(line), line);
    return new Operands(kind.orElseThrow(() -> line.error("unknown kind " + word)), nth, null,
        wanted ? test : test.negate());
  }

  private static int number(Tokens line) {
    return line.peek(0).matches("\\d+") ? line.integer() : 0;
  }

  private static Predicate<RelNode> guard(String name, Tokens line) {
    return switch (name) {
      case "correlated" -> rel -> scalars(rel).anyMatch(RexUtil::containsCorrelation);
      case "deterministic" -> rel -> scalars(rel).allMatch(RexUtil::isDeterministic);
      case "has_over" -> rel -> scalars(rel).anyMatch(RexOver::containsOver);
      case "has_sub_query" ->
          rel -> scalars(rel).anyMatch(e -> RexUtil.SubQueryFinder.find(e) != null);
      case "only_columns" -> rel -> scalars(rel).allMatch(RexInputRef.class::isInstance);
      case "always_true" -> rel -> scalars(rel).allMatch(RexNode::isAlwaysTrue);
      case "inner", "left", "right", "full", "semi", "anti" -> rel -> name.equals(
          (rel instanceof Join join ? join.getJoinType() : ((Correlate) rel).getJoinType())
              .lowerName);
      case "simple" -> rel -> Aggregate.isSimple((Aggregate) rel);
      case "has_keys" -> rel -> rel instanceof Sort sort ? !sort.getCollation().getKeys().isEmpty()
          : ((Aggregate) rel).getGroupCount() > 0;
      case "has_calls" -> rel -> !((Aggregate) rel).getAggCallList().isEmpty();
      case "has_distinct" -> rel -> ((Aggregate) rel).containsDistinctCall();
      case "has_offset" -> rel -> ((Sort) rel).offset != null;
      case "has_fetch" -> rel -> ((Sort) rel).fetch != null;
      case "all" -> rel -> ((SetOp) rel).all;
      default -> throw line.error("unknown test " + name);
    };
  }

  private static Stream<RexNode> scalars(RelNode rel) {
    if (rel instanceof Project project) {
      return project.getProjects().stream();
    }
    if (rel instanceof Calc calc) {
      return calc.getProgram().getExprList().stream();
    }
    return Stream.of(
        rel instanceof Join join ? join.getCondition() : ((Filter) rel).getCondition());
  }

  RelRule.Config in(RelRule.Config config) {
    return config.withOperandSupplier(
        builder -> builder.exactly(copy(config.toRule().getOperand(), new ArrayList<>())));
  }

  @SuppressWarnings({"deprecation", "unchecked"})
  private RelOptRuleOperand copy(RelOptRuleOperand old, List<RelOptRuleOperand> met) {
    boolean changes = kind.isAssignableFrom(old.getMatchedClass()) && met.add(old)
        && (nth == 0 || nth == met.size());
    Predicate<RelNode> own = (Predicate<RelNode>) Reflect.field(old, "predicate");
    List<RelOptRuleOperand> inputs =
        old.getChildOperands().stream().map(input -> copy(input, met)).toList();
    Class<? extends RelNode> matched = changes && type != null ? type : old.getMatchedClass();
    return RelOptRule.operandJ((Class<RelNode>) matched, old.trait,
        changes ? own.and(test) : own, new RelOptRuleOperandChildren(old.childPolicy, inputs));
  }
}
