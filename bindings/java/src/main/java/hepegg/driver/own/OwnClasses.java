package hepegg.driver.own;

import com.google.common.base.Supplier;
import com.google.common.base.Suppliers;
import com.google.common.reflect.ClassPath;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Reflect;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.RelRule;
import org.apache.calcite.sql.SqlOperator;

/** Finds an engine's own rules, operators and functions on the class path. */
public final class OwnClasses {
  private static final ClassLoader LOADER = OwnClasses.class.getClassLoader();
  private static final Supplier<List<String>> NAMES = Suppliers.memoize(OwnClasses::names);
  private static final Map<String, Optional<RelOptRule>> RULES = new ConcurrentHashMap<>();
  private static final Map<String, Optional<Class<?>>> CLASSES = new ConcurrentHashMap<>();
  /** The functions that are constants in the packages of the rules found so far. */
  private static final Map<String, SqlOperator> FUNCTIONS = new ConcurrentHashMap<>();

  private OwnClasses() {
  }

  /** The subclass of {@code base} that has this name, with or without its package. */
  public static <T> Optional<Class<? extends T>> named(String name, Class<T> base) {
    return CLASSES.computeIfAbsent(name + " " + base.getName(), key -> {
      List<Class<?>> found = classes(name).filter(base::isAssignableFrom).toList();
      if (found.size() > 1) {
        throw new BadRequest(name + " could be any of " + found);
      }
      return found.stream().findFirst();
    }).map(type -> type.asSubclass(base));
  }

  /** The rule that a constant holds, or else the usual instance of a class of rules. */
  public static Optional<RelOptRule> rule(String name) {
    return RULES.computeIfAbsent(name, key -> {
      int dot = name.lastIndexOf('.');
      Optional<RelOptRule> rule = classes(name.substring(0, Math.max(dot, 0)))
          .flatMap(holder -> Stream.ofNullable(rulesIn(holder).get(name.substring(dot + 1))))
          .findFirst().or(() -> named(name, RelOptRule.class).map(OwnClasses::instance));
      rule.ifPresent(found -> beside(found.getClass(), SqlOperator.class)
          .forEach((constant, function) -> FUNCTIONS.putIfAbsent(function.getName(), function)));
      return rule;
    });
  }

  public static Optional<SqlOperator> function(String name) {
    return Optional.ofNullable(FUNCTIONS.get(name));
  }

  /** The name by which {@link #rule} finds a rule again, if a constant near its class holds it. */
  public static Optional<String> constantOf(RelOptRule rule) {
    return beside(rule.getClass(), RelOptRule.class).entrySet().stream()
        .filter(entry -> entry.getValue() == rule).map(Map.Entry::getKey).findFirst();
  }

  private static Map<String, RelOptRule> rulesIn(Class<?> holder) {
    Map<String, RelOptRule> rules = Reflect.constants(holder, RelOptRule.class);
    Reflect.constants(holder, RelRule.Config.class)
        .forEach((name, config) -> rules.put(name, config.toRule()));
    return rules;
  }

  private static RelOptRule instance(Class<? extends RelOptRule> type) {
    List<RelOptRule> rules = Stream.concat(Stream.of(type), Stream.of(type.getDeclaredClasses()))
        .flatMap(holder -> rulesIn(holder).values().stream()).filter(type::isInstance).distinct()
        .toList();
    if (rules.isEmpty()) {
      rules = beside(type, RelOptRule.class).values().stream().filter(type::isInstance).toList();
    }
    if (rules.size() == 1) {
      return rules.get(0);
    } else if (rules.isEmpty() && Stream.of(type.getDeclaredConstructors())
        .anyMatch(constructor -> constructor.getParameterCount() == 0)) {
      return Reflect.create(type);
    }
    throw new BadRequest(type.getName() + " has " + rules.size()
        + " instances: name the public constant that holds the rule, as a.Rules.NAME");
  }

  /** The constants of a type in the package of a class, by their full names. */
  private static <T> Map<String, T> beside(Class<?> member, Class<T> type) {
    Map<String, T> constants = new LinkedHashMap<>();
    String prefix = member.getPackageName() + ".";
    NAMES.get().stream()
        .filter(name -> name.startsWith(prefix) && name.indexOf('.', prefix.length()) < 0)
        .flatMap(OwnClasses::load)
        .forEach(holder -> Reflect.constants(holder, type).forEach((name, value) ->
            constants.put(holder.getName().replace('$', '.') + "." + name, value)));
    return constants;
  }

  private static Stream<Class<?>> classes(String name) {
    return NAMES.get().stream()
        .filter(full -> full.length() >= name.length() && !name.isEmpty()
            && ("." + full.replace('$', '.')).endsWith("." + name))
        .flatMap(OwnClasses::load);
  }

  /** Loads a class without running it. One whose dependencies are absent is passed over. */
  private static Stream<Class<?>> load(String name) {
    try {
      Class<?> type = Class.forName(name, false, LOADER);
      type.getDeclaredFields();
      return Stream.of(type);
    } catch (ClassNotFoundException | LinkageError absent) {
      return Stream.empty();
    }
  }

  private static List<String> names() {
    try {
      // The Guava of Calcite 1.35 sees only what a URLClassLoader has.
      List<URL> entries = new ArrayList<>();
      for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
        entries.add(new File(entry).toURI().toURL());
      }
      try (URLClassLoader all = new URLClassLoader(entries.toArray(new URL[0]), LOADER)) {
        return ClassPath.from(all).getAllClasses().stream().map(ClassPath.ClassInfo::getName)
            .distinct().sorted().toList();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
