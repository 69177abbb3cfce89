package hepegg.driver.program;

import com.google.common.collect.Sets;
import hepegg.driver.base.Reflect;
import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.apache.calcite.adapter.enumerable.EnumerableRules;
import org.apache.calcite.interpreter.Bindables;
import org.apache.calcite.plan.CommonRelSubExprRule;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.RelRule;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.convert.ConverterRule;
import org.apache.calcite.rel.logical.LogicalIntersect;
import org.apache.calcite.rel.logical.LogicalMinus;
import org.apache.calcite.rel.logical.LogicalUnion;
import org.apache.calcite.rel.rules.CoerceInputsRule;
import org.apache.calcite.rel.rules.CoreRules;

/** Finds Calcite's rules by reflection over its rules package. */
public final class StockRules {
  private static final String PACKAGE = "org/apache/calcite/rel/rules/";
  private static final List<Named> CORE = constants(CoreRules.class, "");

  /** A rule with the name that programs and firings use for it. */
  public record Named(String name, RelOptRule rule) {
  }

  private StockRules() {
  }

  /** The rules that a name may mean, under the first way of naming that finds any. */
  static List<Named> find(String name) {
    String bare = name.replaceFirst("(?i)^CoreRules\\.", "");
    List<Named> found = matching(CORE, rule -> rule.name.equalsIgnoreCase(bare));
    if (!found.isEmpty()) {
      return found;
    }
    Predicate<Named> named = rule -> rule.name.equalsIgnoreCase(name);
    Predicate<Named> described = rule -> rule.rule.toString().equalsIgnoreCase(name);
    Predicate<Named> withoutHolder =
        rule -> rule.name.substring(rule.name.indexOf('.') + 1).equalsIgnoreCase(name);
    return Stream.of(
            matching(Scan.CONSTANTS, named),
            matching(Scan.CONFIGURED, named),
            matching(Scan.CONSTANTS, described.or(withoutHolder)),
            matching(Scan.CONFIGURED, described))
        .filter(rules -> !rules.isEmpty()).findFirst().orElse(List.of());
  }

  /** The name of a rule that is one of Calcite's constants, or is made from a constant Config. */
  public static Optional<String> nameOf(RelOptRule rule) {
    return ofClass(rule.getClass()).stream()
        .filter(stock -> stock.rule == rule || stock.rule instanceof RelRule<?> made
            && made.config == ((RelRule<?>) rule).config)
        .map(Named::name).findFirst();
  }

  public static List<Named> ofClass(Class<?> type) {
    return !type.getName().startsWith("org.apache.calcite.") ? List.of()
        : Stream.concat(Scan.CONSTANTS.stream(), Scan.CONFIGURED.stream())
            .filter(stock -> stock.rule.getClass() == type).toList();
  }

  static Optional<Class<? extends RelOptRule>> ruleClass(String name) {
    return Stream.concat(Scan.CLASSES.stream(),
            Stream.of(RelOptRule.class, RelRule.class, ConverterRule.class,
                CommonRelSubExprRule.class))
        .filter(RelOptRule.class::isAssignableFrom)
        .filter(type -> type.getSimpleName().equalsIgnoreCase(name))
        .findFirst().map(type -> type.asSubclass(RelOptRule.class));
  }

  /** Keeps the first name of a rule that has several. */
  private static List<Named> matching(List<Named> rules, Predicate<Named> test) {
    Set<RelOptRule> seen = Sets.newIdentityHashSet();
    return rules.stream().filter(test).filter(rule -> seen.add(rule.rule)).toList();
  }

  private static List<Named> constants(Class<?> holder, String prefix) {
    return Reflect.constants(holder, RelOptRule.class).entrySet().stream()
        .map(entry -> new Named(prefix + entry.getKey(), entry.getValue())).toList();
  }

  /** Loaded on first use, which a program of CoreRules constants alone never pays for. */
  private static final class Scan {
    static final List<Class<?>> CLASSES = classes();
    static final List<Named> CONSTANTS = new ArrayList<>(CORE);
    /** Rules made from a configuration constant, such as {@code Config.DEFAULT}. */
    static final List<Named> CONFIGURED = new ArrayList<>();

    static {
      CONSTANTS.addAll(constants(EnumerableRules.class, "EnumerableRules."));
      CONSTANTS.addAll(constants(Bindables.class, "Bindables."));
      for (Class<? extends RelNode> type
          : List.of(LogicalUnion.class, LogicalIntersect.class, LogicalMinus.class)) {
        String kind = type.getSimpleName().replace("Logical", "").toUpperCase(Locale.ROOT);
        addConfigured("CoerceInputsRule." + kind,
            CoerceInputsRule.Config.DEFAULT.withOperandFor(type));
      }
      for (Class<?> type : CLASSES) {
        if (RelRule.Config.class.isAssignableFrom(type) && type.getEnclosingClass() != null) {
          Reflect.constants(type, RelRule.Config.class).forEach((name, config) ->
              addConfigured(type.getEnclosingClass().getSimpleName() + "." + name, config));
        } else if (type != CoreRules.class) {
          CONSTANTS.addAll(constants(type, type.getSimpleName() + "."));
        }
      }
    }

    private static void addConfigured(String name, RelRule.Config config) {
      try {
        CONFIGURED.add(new Named(name, config.toRule()));
      } catch (RuntimeException incomplete) {
        // Some constants are only the starting point of a configuration, and make no rule.
      }
    }

    private static List<Class<?>> classes() {
      try (JarFile jar = new JarFile(
          new File(CoreRules.class.getProtectionDomain().getCodeSource().getLocation().toURI()))) {
        List<Class<?>> classes = new ArrayList<>();
        for (String file : jar.stream().map(JarEntry::getName).sorted().toList()) {
          if (file.matches(PACKAGE + "(\\w+/)?(?!Immutable)\\w+(\\$[A-Z]\\w*)*\\.class")) {
            classes.add(Class.forName(file.replace(".class", "").replace('/', '.'), false,
                CoreRules.class.getClassLoader()));
          }
        }
        return classes;
      } catch (IOException | URISyntaxException | ClassNotFoundException e) {
        throw new IllegalStateException("cannot list Calcite's rules", e);
      }
    }
  }
}
