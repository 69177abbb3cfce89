package hepegg.driver.program;

import hepegg.driver.base.Reflect;
import hepegg.driver.base.Tokens;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.RelRule;
import org.apache.calcite.rel.logical.LogicalAggregate;
import org.apache.calcite.rel.logical.LogicalJoin;
import org.apache.calcite.rel.rules.AggregateJoinTransposeRule;
import org.apache.calcite.rel.rules.AggregateReduceFunctionsRule;
import org.apache.calcite.rel.rules.PushProjector;
import org.apache.calcite.rex.RexOver;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.tools.RelBuilder;

/** Carries out {@code set} and {@code variant}: the builder's options, and a rule's Config. */
final class Variants {
  /** The options whose methods are not named after them. */
  private static final Map<String, String> METHODS = Map.of(
      "prune_aggregate_input", "withPruneInputOfAggregate",
      "share_aggregate_calls", "withDedupAggregateCalls");

  private final Map<RelOptRule, RelBuilder.Config> builders = new IdentityHashMap<>();
  private final Map<RelOptRule, RelOptRule> configured = new IdentityHashMap<>();
  private RelBuilder.Config builder = RelBuilder.Config.DEFAULT;

  /** The builder's options, as the program sets them. */
  RelBuilder.Config builder() {
    return builder;
  }

  /** Reads what follows {@code set}. */
  void set(Tokens line) {
    String name = word(line);
    builder = with(builder, name, value(name, line)).map(RelBuilder.Config.class::cast)
        .orElseThrow(() -> line.error("the driver cannot set " + name));
  }

  /** The rule, with the program's builder. */
  RelOptRule configured(RelOptRule rule) {
    return rule instanceof RelRule<?> stock && builder != RelBuilder.Config.DEFAULT
        ? configured.computeIfAbsent(rule, it -> withBuilder(stock.config, builder).toRule())
        : rule;
  }

  /** Reads what follows the name of the rule that a variant is made of. */
  RelOptRule variant(RelOptRule original, Tokens line) {
    if (!(original instanceof RelRule<?> stock)) {
      throw line.error(original + " has no Config to make a variant with");
    }
    RelRule.Config config = stock.config;
    if (line.peek(0).startsWith("\"")) {
      config = config.withDescription(Declarations.string(line));
    }
    RelBuilder.Config options = builders.getOrDefault(original, builder);
    List<Operands> changes = new ArrayList<>();
    while (!line.atEnd()) {
      String name = word(line);
      switch (name) {
        case "operand" -> changes.add(Operands.readClass(line));
        case "if" -> changes.add(Operands.readGuard(line));
        case "functions" -> config =
            config.as(AggregateReduceFunctionsRule.Config.class).withFunctionsToReduce(kinds(line));
        default -> {
          Object value = value(name, line);
          Optional<Object> option = with(options, name, value);
          options = (RelBuilder.Config) option.orElse(options);
          config = option.isPresent() ? config : setting(config, name, value)
              .orElseThrow(() -> line.error(original + " has no setting " + name));
        }
      }
    }
    for (Operands change : changes) {
      config = change.in(config);
    }
    RelOptRule variant = withBuilder(config, options).toRule();
    builders.put(variant, options);
    return variant;
  }

  private static Optional<RelRule.Config> setting(RelRule.Config config, String name,
      Object value) {
    PushProjector.ExprCondition movable = e -> (Boolean) value && !(e instanceof RexOver);
    Optional<Object> changed = switch (name) {
      case "preserve_expressions" -> with(config, "preserve_expr_condition", movable);
      // The operand has its own copy of this one.
      case "allow_functions" -> Optional.of(config.as(AggregateJoinTransposeRule.Config.class)
          .withOperandFor(LogicalAggregate.class, LogicalJoin.class, (Boolean) value));
      default -> with(config, name, value);
    };
    return changed.map(RelRule.Config.class::cast);
  }

  /** Two rules have a bloat of their own besides the builder's. */
  private static RelRule.Config withBuilder(RelRule.Config config, RelBuilder.Config options) {
    return options == RelBuilder.Config.DEFAULT ? config
        : ((RelRule.Config) with(config, "bloat", options.bloat()).orElse(config))
            .withRelBuilderFactory(RelBuilder.proto(options));
  }

  private static Optional<Object> with(Object config, String name, Object value) {
    StringBuilder method = new StringBuilder("with");
    for (String word : name.split("_+")) {
      method.append(word.substring(0, 1).toUpperCase(Locale.ROOT)).append(word.substring(1));
    }
    String wanted = METHODS.getOrDefault(name, method.toString());
    return Arrays.stream(config.getClass().getMethods())
        .filter(found -> found.getName().equals(wanted) && found.getParameterCount() == 1)
        .findFirst().map(found -> {
          found.setAccessible(true);
          return Reflect.call(found, config, value);
        });
  }

  private static Object value(String name, Tokens line) {
    if (name.equals("bloat")) {
      return line.integer();
    }
    if (!line.at("true") && !line.at("false")) {
      throw line.error("the driver cannot set " + name + " to that");
    }
    return Boolean.valueOf(line.next("a switch"));
  }

  private static Set<SqlKind> kinds(Tokens line) {
    Set<SqlKind> kinds = EnumSet.noneOf(SqlKind.class);
    for (boolean found = true; found;) {
      Optional<SqlKind> next =
          Arrays.stream(SqlKind.values()).filter(Variants::isReducible)
              .filter(kind -> line.take(kind.name())).findFirst();
      next.ifPresent(kinds::add);
      found = next.isPresent();
    }
    return kinds;
  }

  private static boolean isReducible(SqlKind kind) {
    return AggregateReduceFunctionsRule.Config.DEFAULT_FUNCTIONS_TO_REDUCE.contains(kind);
  }

  static String word(Tokens line) {
    if (!line.peek(0).matches("[A-Za-z]\\w*")) {
      throw line.unexpected("a setting");
    }
    return line.next("a setting").toLowerCase(Locale.ROOT);
  }
}
