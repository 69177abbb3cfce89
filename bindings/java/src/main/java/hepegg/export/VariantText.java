package hepegg.export;

import com.google.common.base.CaseFormat;
import hepegg.driver.base.Reflect;
import hepegg.driver.own.Kinds;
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
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.RelOptRuleOperand;
import org.apache.calcite.plan.RelRule;
import org.apache.calcite.rel.rules.PushProjector;
import org.apache.calcite.tools.RelBuilder;

/** A stock rule with a Config of the engine's own, as what follows {@code variant NAME of}. */
final class VariantText {
  /** The properties of a RelBuilder's Config and of a rule's that a variant can set. */
  private static final Set<String> SETTINGS = Set.of("bloat", "simplify", "simplify_limit",
      "simplify_values", "prune_aggregate_input", "share_aggregate_calls", "aggregate_unique",
      "remove_redundant_distinct", "push_join_condition", "aggregate_pushdown",
      "allow_always_true_condition", "allow_functions", "coerce_names", "copy_filter",
      "copy_project", "force", "include_outer", "match_null_fetch", "match_nullability", "right",
      "right_to_left_only", "smart", "swap_outer", "throw_if_not_unique", "using_grouping_sets",
      "whole_filter", "whole_project");
  /** Those that are not named after their methods. */
  private static final Map<String, String> RENAMED = Map.of(
      "prune_input_of_aggregate", "prune_aggregate_input",
      "dedup_aggregate_calls", "share_aggregate_calls");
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
    boolean isSaid = settings(own.config, stock.config, words)
        && settings(builderConfig(own), builderConfig(stock), words)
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
          || type != usual && Modifier.isAbstract(type.getModifiers()) && !Kinds.isStock(type)) {
        return false;
      }
    }
    replaced.entrySet().removeIf(entry -> entry.getKey() == entry.getValue().getMatchedClass());
    for (RelOptRuleOperand operand : replaced.values()) {
      Class<?> type = operand.getMatchedClass();
      words.add("operand " + (Kinds.isStock(type) ? Kinds.name(type) : operandWord.apply(operand)));
    }
    return !replaced.isEmpty();
  }

  private static boolean settings(Object own, Object stock, List<String> words) {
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
        Optional<String> setting = setting(property.getName(), value);
        if (setting.isEmpty()) {
          return false;
        }
        words.add(setting.get());
      }
    }
    return true;
  }

  private static Optional<String> setting(String property, Object value) {
    String name = CaseFormat.LOWER_CAMEL.to(CaseFormat.LOWER_UNDERSCORE, property)
        .replaceFirst("^is_", "");
    if (name.equals("functions_to_reduce") && value instanceof Set<?> kinds && !kinds.isEmpty()) {
      return Optional.of(kinds.stream().map(Object::toString).sorted()
          .collect(Collectors.joining(" ", "functions ", "")));
    } else if (value == PushProjector.ExprCondition.FALSE) {
      return Optional.of("preserve_expressions false");
    }
    return Optional.of(RENAMED.getOrDefault(name, name)).filter(SETTINGS::contains)
        .map(word -> word + " " + value);
  }

  private static Object builderConfig(RelOptRule rule) {
    RelBuilder builder = rule.relBuilderFactory.create(Clusters.create(false, false), null);
    return Reflect.field(builder, "config");
  }
}
