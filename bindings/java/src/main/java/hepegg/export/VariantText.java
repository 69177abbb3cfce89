package hepegg.export;

import hepegg.driver.base.Reflect;
import hepegg.driver.program.StockRules;
import hepegg.driver.run.Clusters;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.RelOptRuleOperand;
import org.apache.calcite.plan.RelRule;
import org.apache.calcite.tools.RelBuilder;

/** A stock rule with a Config of the engine's own, as what follows {@code variant NAME of}. */
final class VariantText {
  /** The words for the properties of a RelBuilder's Config. */
  private static final Map<String, String> BUILDER = Map.of(
      "bloat", "bloat", "simplify", "simplify", "simplifyLimit", "simplify_limit",
      "simplifyValues", "simplify_values", "pruneInputOfAggregate", "prune_aggregate_input",
      "dedupAggregateCalls", "share_aggregate_calls", "aggregateUnique", "aggregate_unique",
      "removeRedundantDistinct", "remove_redundant_distinct",
      "pushJoinCondition", "push_join_condition");
  /** Those for the properties of a rule's. */
  private static final Map<String, String> RULE = Map.of("bloat", "bloat");
  private static final List<String> WRITTEN_APART =
      List.of("description", "operandSupplier", "relBuilderFactory", "toRule");

  private VariantText() {
  }

  /** Nothing, unless every difference from a stock rule has words. */
  static Optional<String> of(RelOptRule rule, Function<RelOptRuleOperand, String> operandWord) {
    if (!(rule instanceof RelRule<?> own)) {
      return Optional.empty();
    }
    return StockRules.ofClass(rule.getClass()).stream()
        .flatMap(stock -> differences(own, (RelRule<?>) stock.rule(), operandWord).stream()
            .map(words -> Stream.concat(Stream.of(stock.name()), words.stream()).toList()))
        .min(Comparator.comparingInt(List::size)).map(words -> String.join(" ", words));
  }

  private static Optional<List<String>> differences(RelRule<?> own, RelRule<?> stock,
      Function<RelOptRuleOperand, String> operandWord) {
    List<String> words = new ArrayList<>();
    if (!own.toString().equals(stock.toString())) {
      words.add("\"" + own + '"');
    }
    boolean isSaid = settings(own.config, stock.config, RULE, words)
        && settings(builderConfig(own), builderConfig(stock), BUILDER, words)
        && (own.config.operandSupplier() == stock.config.operandSupplier()
            || operands(own.getOperands(), stock.getOperands(), operandWord, words));
    return isSaid ? Optional.of(words) : Optional.empty();
  }

  /** Other operands that ask for the same classes have other predicates, which have no words. */
  private static boolean operands(List<RelOptRuleOperand> own, List<RelOptRuleOperand> stock,
      Function<RelOptRuleOperand, String> operandWord, List<String> words) {
    Map<Class<?>, RelOptRuleOperand> replaced = new LinkedHashMap<>();
    for (int i = 0; i < own.size(); i++) {
      if (own.size() != stock.size()
          || own.get(i).getChildOperands().size() != stock.get(i).getChildOperands().size()) {
        return false;
      }
      Class<?> type = own.get(i).getMatchedClass();
      Class<?> usual = stock.get(i).getMatchedClass();
      replaced.putIfAbsent(usual, own.get(i));
      if (replaced.get(usual).getMatchedClass() != type
          || type != usual && Modifier.isAbstract(type.getModifiers())) {
        return false;
      }
    }
    replaced.entrySet().removeIf(entry -> entry.getKey() == entry.getValue().getMatchedClass());
    replaced.values().forEach(operand -> words.add("operand " + operandWord.apply(operand)));
    return !replaced.isEmpty();
  }

  private static boolean settings(Object own, Object stock, Map<String, String> known,
      List<String> words) {
    List<Method> properties = Stream.of(own.getClass().getMethods())
        .filter(method -> method.getParameterCount() == 0 && !method.isBridge()
            && !Modifier.isStatic(method.getModifiers())
            && method.getDeclaringClass() == own.getClass()
            && !List.of("hashCode", "toString").contains(method.getName())
            && !WRITTEN_APART.contains(method.getName()))
        .sorted(Comparator.comparing(Method::getName)).toList();
    for (Method property : properties) {
      if (own.getClass() != stock.getClass()) {
        return false;
      }
      property.setAccessible(true);
      Object value = Reflect.call(property, own);
      if (!Objects.equals(value, Reflect.call(property, stock))) {
        if (!known.containsKey(property.getName())) {
          return false;
        }
        words.add(known.get(property.getName()) + " " + value);
      }
    }
    return true;
  }

  private static Object builderConfig(RelOptRule rule) {
    RelBuilder builder = rule.relBuilderFactory.create(Clusters.create(false, false), null);
    return Reflect.field(builder, "config");
  }
}
