package hepegg.export;

import hepegg.driver.own.Kinds;
import hepegg.driver.own.OwnClasses;
import hepegg.driver.program.StockRules;
import java.lang.reflect.Modifier;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.calcite.plan.Convention;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.RelOptRuleOperand;
import org.apache.calcite.plan.RelOptRuleOperandChildPolicy;
import org.apache.calcite.plan.RelRule;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.SetOp;
import org.apache.calcite.rel.type.RelDataTypeFactory;
import org.apache.calcite.rel.type.RelDataTypeSystem;
import org.apache.calcite.sql.type.SqlTypeName;

/** The lines of a program that declare an engine's own types, operators and rules. */
public final class DeclarationText {
  private final Set<String> settings = new LinkedHashSet<>();
  private final Map<String, String> operators = new LinkedHashMap<>();
  private final Map<String, Class<? extends RelNode>> classes = new LinkedHashMap<>();
  private final Map<String, String> rules = new LinkedHashMap<>();
  private final Map<RelOptRule, String> names = new IdentityHashMap<>();

  /** The operator classes that are declared, by name. */
  public Map<String, Class<? extends RelNode>> classes() {
    return classes;
  }

  /** Takes a line of the user's. One for an operator replaces what would be worked out. */
  public void declare(String line) {
    String[] words = line.strip().split("\\s+");
    if (words.length > 1 && words[0].equalsIgnoreCase("operator")) {
      operators.put(words[1], line);
    } else {
      settings.add(line);
    }
  }

  /** Declares an operator's class and type system, unless they are Calcite's. */
  public void operator(RelNode rel) {
    operator(rel.getClass(), rel.getConvention());
    RelDataTypeFactory types = rel.getCluster().getTypeFactory();
    RelDataTypeSystem own = types.getTypeSystem();
    RelDataTypeSystem usual = RelDataTypeSystem.DEFAULT;
    SqlTypeName decimal = SqlTypeName.DECIMAL;
    if (own.getMaxPrecision(decimal) != usual.getMaxPrecision(decimal)
        || own.getMaxScale(decimal) != usual.getMaxScale(decimal)) {
      settings.add("set decimal_precision " + own.getMaxPrecision(decimal));
      settings.add("set decimal_scale " + own.getMaxScale(decimal));
    }
    if (!types.getDefaultCharset().name().equals("ISO-8859-1")) {
      settings.add("set charset \"" + types.getDefaultCharset().name() + '"');
    }
  }

  private void operator(Class<? extends RelNode> type, Convention convention) {
    String name = Kinds.name(type);
    Kinds.of(type).filter(kind -> !Kinds.isStock(type)).ifPresent(kind -> {
      classes.put(name, type);
      String line = "operator " + name + " is " + kind.word();
      if (convention != null && convention != Convention.NONE
          && operators.getOrDefault(name, line).equals(line)) {
        operators.put(name, line + " convention \"" + convention.getName() + '"');
      }
      operators.putIfAbsent(name, line);
    });
  }

  /** The name of a rule in the program. It is declared first, unless it is a stock rule. */
  public String rule(RelOptRule rule) {
    return names.computeIfAbsent(rule, key -> StockRules.nameOf(rule).orElseGet(() -> {
      String stem = rule.toString().replaceAll("\\W+", "_").replaceFirst("_$", "");
      String name = stem;
      for (int number = 2; rules.containsKey(name); number++) {
        name = stem + "_" + number;
      }
      Optional<String> variant = VariantText.of(rule, this::operand);
      rules.put(name, variant.isPresent() ? "variant " + name + " of " + variant.get()
          : externLine(name, rule, OwnClasses.constantOf(rule)));
      return name;
    }));
  }

  /** Declares a rule as {@code extern}, whatever its class. */
  public void extern(String name, RelOptRule rule, Optional<String> java) {
    rules.put(name, externLine(name, rule, java));
  }

  private String externLine(String name, RelOptRule rule, Optional<String> java) {
    StringBuilder line = new StringBuilder("extern ").append(name);
    if (!rule.toString().equals(name)) {
      line.append(" \"").append(rule).append('"');
    }
    java.ifPresent(constant -> line.append(" java ").append(constant));
    for (Class<?> type = rule.getClass(); type != RelRule.class && type != RelOptRule.class;
        type = type.getSuperclass()) {
      if (!type.isAnonymousClass()) {
        line.append(" class ").append(type.getSimpleName());
      }
    }
    return line.append(": ").append(operands(rule.getOperand())).toString();
  }

  private String operands(RelOptRuleOperand operand) {
    boolean isUnordered = operand.childPolicy == RelOptRuleOperandChildPolicy.UNORDERED;
    return operand.getChildOperands().stream().limit(isUnordered ? 1 : Long.MAX_VALUE)
        .map(child -> (isUnordered ? " some " : " ") + operands(child))
        .collect(Collectors.joining("", "(" + operand(operand), ")"));
  }

  /** The word for an operand's class. An abstract one stands for its whole kind. */
  private String operand(RelOptRuleOperand operand) {
    Class<? extends RelNode> type = operand.getMatchedClass();
    Optional<Kinds.Kind> kind = Kinds.of(type).filter(it -> it != Kinds.IDENTITY);
    if (kind.isEmpty()) {
      return SetOp.class.isAssignableFrom(type) ? "set-op" : "any";
    } else if (Kinds.isStock(type) || Modifier.isAbstract(type.getModifiers())) {
      return Kinds.name(type).equals(kind.get().logical()) ? Kinds.name(type) : kind.get().word();
    }
    operator(type, operand.trait instanceof Convention convention ? convention : null);
    return Kinds.name(type);
  }

  @Override public String toString() {
    return Stream.of(settings, operators.values(), rules.values())
        .flatMap(lines -> lines.stream().map(line -> line + "\n")).collect(Collectors.joining());
  }
}
