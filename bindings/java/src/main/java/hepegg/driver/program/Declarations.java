package hepegg.driver.program;

import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Tokens;
import hepegg.driver.declared.DeclaredRules;
import hepegg.driver.declared.Operator;
import hepegg.driver.declared.Rewrite;
import hepegg.driver.declared.Term;
import hepegg.driver.own.Kinds;
import hepegg.driver.own.OwnClasses;
import hepegg.driver.own.OwnOperator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.calcite.plan.Convention;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.tools.RelBuilder;

/** The operators, conventions and rules that a program declares or names. */
public final class Declarations {
  private final Map<String, Operator> operators = new HashMap<>();
  private final Map<String, Convention> conventions =
      new HashMap<>(Map.of("NONE", Convention.NONE));
  private final Map<String, RelOptRule> rules = new HashMap<>();
  private final Set<String> externs = new HashSet<>();
  private final Map<RelOptRule, String> names = new IdentityHashMap<>();
  private final Map<String, Kinds.Kind> kinds = new HashMap<>();
  private final Variants variants = new Variants();
  private boolean hasOwnRules;

  public Map<String, Operator> operators() {
    return operators;
  }

  /** The builder's options, as the program sets them. */
  public RelBuilder.Config builder() {
    return variants.builder();
  }

  void set(Tokens line) {
    variants.set(line);
  }

  /** Reads what follows {@code variant}. A variant of an extern is skipped with it. */
  void declareVariant(Tokens line) {
    String name = name(line, "a rule name");
    line.expect("of");
    Optional<RelOptRule> original = rule(line);
    if (original.isEmpty()) {
      externs.add(name);
      return;
    }
    RelOptRule variant = variants.variant(original.get(), line);
    if (rules.put(name, variant) != null) {
      throw line.error("rule " + name + " is declared twice");
    }
    names.put(variant, name);
  }

  public boolean hasExterns() {
    return !externs.isEmpty();
  }

  /** The name for firings. Rules that Calcite makes itself go by their description. */
  public String nameOf(RelOptRule rule) {
    return names.getOrDefault(rule, rule.toString());
  }

  Convention convention(Tokens line) {
    return conventions.computeIfAbsent(name(line, "a convention"),
        name -> new Convention.Impl(name, RelNode.class));
  }

  public boolean hasOwnRules() {
    return hasOwnRules;
  }

  /** The rule that the program declares under this name. */
  public RelOptRule declared(String name) {
    return Optional.ofNullable(rules.get(name)).orElseThrow(() ->
        new BadRequest("the program declares no rule " + name + " that can be run"));
  }

  /** The class on the class path for an operator that is declared to be of a kind. */
  public Optional<OwnOperator> ownOperator(String name) {
    return Optional.ofNullable(kinds.get(name)).flatMap(kind ->
        OwnClasses.named(name, RelNode.class).map(type -> new OwnOperator(type, kind)));
  }

  /** With a class path, one that has operands is the real rule. Any other is skipped. */
  void declareExtern(Tokens line) {
    String name = line.next("a rule");
    String java = name;
    boolean hasOperands = false;
    while (!line.atEnd()) {
      if (!hasOperands && line.take("java")) {
        java = line.next("a constant or a class").replace("\"", "");
      } else {
        hasOperands |= line.next("operands").equals(":");
      }
    }
    if (!hasOperands || !Boolean.getBoolean("hepegg.ownRules")) {
      externs.add(name);
      return;
    }
    String place = java;
    RelOptRule rule = OwnClasses.rule(place).orElseThrow(() -> line.error("the class path has no "
        + "rule " + place + "; say where it is, as in `extern " + name + " java a.Rules.NAME: `"));
    rules.put(name, rule);
    names.put(rule, name);
    hasOwnRules = true;
  }

  void declareOperator(Tokens line) {
    String name = name(line, "an operator");
    if (line.take("is")) {
      Kinds.named(line.next("a stock kind")).ifPresent(kind -> kinds.put(name, kind));
      // Its Java class has the rest.
      while (!line.atEnd()) {
        line.next("a property");
      }
      return;
    }
    int arity = line.integer();
    Convention convention = line.take("convention") ? convention(line) : Convention.NONE;
    boolean converter = line.take("converter");
    if (arity < 0 || converter && arity != 1) {
      throw line.error(name + " cannot have " + arity + " inputs");
    }
    if (operators.put(name, new Operator(name, arity, convention, converter)) != null) {
      throw line.error("operator " + name + " is declared twice");
    }
  }

  /** Reads what follows the keyword {@code rewrite}, {@code common} or {@code converter}. */
  void declareRule(String keyword, Tokens line) {
    String name = name(line, "a rule name");
    String description = line.peek(0).startsWith("\"") ? string(line) : name;
    if (!description.matches("[A-Za-z][-A-Za-z0-9_.(),\\[\\]\\s:]*")) {
      throw line.error("Calcite does not allow the description `" + description + "`");
    }
    RelOptRule rule = switch (keyword) {
      case "rewrite" -> DeclaredRules.rewrite(RewriteParser.read(description, line, operators));
      case "common" -> DeclaredRules.common(RewriteParser.read(description, line, operators));
      default -> converter(description, line);
    };
    if (rules.put(name, rule) != null) {
      throw line.error("rule " + name + " is declared twice");
    }
    names.put(rule, name);
  }

  private RelOptRule converter(String description, Tokens line) {
    boolean guaranteed = guaranteed(line);
    Convention from = convention(line);
    Convention to = convention(line);
    Rewrite rewrite = RewriteParser.read(description, line, operators);
    if (rewrite.results().size() != 1
        || !rewrite.pattern().inputs().stream().allMatch(Term.Variable.class::isInstance)) {
      throw line.error("a converter rewrites one operator over variables to one result");
    }
    return DeclaredRules.converter(rewrite, guaranteed, from, to);
  }

  /** Reads a rule's name; an extern gives no rule. */
  Optional<RelOptRule> rule(Tokens line) {
    String name = line.peek(0).startsWith("\"") ? string(line) : line.next("a rule");
    if (rules.containsKey(name) || externs.contains(name)) {
      return Optional.ofNullable(rules.get(name));
    }
    List<StockRules.Named> found = StockRules.find(name);
    if (found.size() != 1) {
      throw line.error(found.isEmpty() ? "unknown rule " + name
          : name + " could be any of " + found.stream().map(StockRules.Named::name).toList());
    }
    RelOptRule rule = variants.configured(found.get(0).rule());
    names.putIfAbsent(rule, found.get(0).name());
    return Optional.of(rule);
  }

  static boolean guaranteed(Tokens line) {
    if (line.take("guaranteed")) {
      return true;
    }
    if (line.take("optional")) {
      return false;
    }
    throw line.unexpected("`guaranteed` or `optional`");
  }

  static String string(Tokens line) {
    if (!line.peek(0).matches("\".*\"")) {
      throw line.unexpected("a description in double quotes");
    }
    String text = line.next("a description");
    return text.substring(1, text.length() - 1);
  }

  private static String name(Tokens line, String expected) {
    if (!line.peek(0).matches("[^(){}:|@?\"=].*")) {
      throw line.unexpected(expected);
    }
    return line.next(expected);
  }
}
