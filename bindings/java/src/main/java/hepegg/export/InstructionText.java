package hepegg.export;

import hepegg.driver.base.Reflect;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.hep.HepPlanner;
import org.apache.calcite.plan.hep.HepProgram;

/** The instructions of a HepProgram, which Calcite keeps to itself, as program text. */
public record InstructionText(DeclarationText declarations) {
  /** A planner's options and registered rules, and then its program. */
  public String of(HepPlanner planner) {
    StringBuilder text = new StringBuilder();
    for (List<String> option : List.of(List.of("noDag", "no_dag"),
        List.of("largePlanMode", "large_plan"),
        List.of("enableFiredRulesCache", "fired_rules_cache"))) {
      if (Reflect.optionalField(planner, option.get(0)).orElse(false).equals(true)) {
        text.append("option ").append(option.get(1)).append('\n');
      }
    }
    return text + rules("register", planner.getRules())
        + of((HepProgram) Reflect.field(planner, "mainProgram"));
  }

  public String of(HepProgram program) {
    StringBuilder text = new StringBuilder();
    int indent = 0;
    for (Object instruction : (List<?>) Reflect.field(program, "instructions")) {
      String lines = instruction(instruction);
      indent -= lines.equals("}\n") ? 2 : 0;
      text.append(lines.indent(indent));
      indent += lines.equals("group {\n") ? 2 : 0;
    }
    return text.toString();
  }

  private String instruction(Object it) {
    return switch (it.getClass().getSimpleName()) {
      case "RuleInstance" -> rules("rule", List.of(Reflect.field(it, "rule")));
      case "RuleCollection" -> rules("rules", (Collection<?>) Reflect.field(it, "rules"));
      case "RuleClass" ->
          "class " + ((Class<?>) Reflect.field(it, "ruleClass")).getSimpleName() + "\n";
      case "RuleLookup" -> "lookup \"" + Reflect.field(it, "ruleDescription") + "\"\n";
      case "ConverterRules" -> Reflect.field(it, "guaranteed").equals(true)
          ? "converters guaranteed\n" : "converters optional\n";
      case "CommonRelSubExprRules" -> "common_subexpressions\n";
      case "MatchOrder" ->
          "order " + Reflect.field(it, "order").toString().toLowerCase(Locale.ROOT) + "\n";
      case "MatchLimit" -> Reflect.field(it, "limit").equals(HepProgram.MATCH_UNTIL_FIXPOINT)
          ? "limit none\n" : "limit " + Reflect.field(it, "limit") + "\n";
      case "SubProgram" ->
          "subprogram {\n" + of((HepProgram) Reflect.field(it, "subProgram")).indent(2) + "}\n";
      case "BeginGroup" -> "group {\n";
      case "EndGroup" -> "}\n";
      default -> throw new IllegalArgumentException("unknown instruction " + it.getClass());
    };
  }

  private String rules(String keyword, Collection<?> rules) {
    return rules.isEmpty() ? "" : rules.stream().map(rule -> declarations.rule((RelOptRule) rule))
        .collect(Collectors.joining(" ", keyword + " ", "\n"));
  }
}
