package hepegg.driver.program;

import hepegg.driver.base.Tokens;
import hepegg.driver.declared.DeclaredRules;
import hepegg.driver.own.OwnClasses;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.hep.HepMatchOrder;
import org.apache.calcite.plan.hep.HepProgram;

/** Reads a program's text: its declarations first, wherever they stand, then its instructions. */
public final class ProgramParser {
  private static final Pattern TOKEN = Pattern.compile(
      "#.*|(\"[^\"]*\"|=>|[(){}:|@]|[^\\s(){}:|@\"#=]+|\\S)");
  private static final Set<String> RULE_KEYWORDS = DeclaredRules.CLASSES.keySet();
  private static final Set<String> GROUP_KEYWORDS = Set.of("rule", "rules", "class", "lookup");

  private final Declarations declarations = new Declarations();
  private final Deque<Tokens> lines = new ArrayDeque<>();
  private final List<Program.Part> parts = new ArrayList<>();
  private String calcite;
  private boolean bottomUp;
  private boolean repeats;

  private ProgramParser() {
  }

  public static Program parse(String text) {
    ProgramParser parser = new ProgramParser();
    parser.declare(text.lines().toList());
    parser.stage(null);
    if (parser.parts.isEmpty()) {
      parser.parts.add(new Program.Stage(new Program.Settings(), List.of()));
    }
    return new Program(
        parser.calcite, parser.declarations, parser.parts, parser.bottomUp, parser.repeats);
  }

  private void declare(List<String> texts) {
    List<Tokens> rules = new ArrayList<>();
    for (int i = 0; i < texts.size(); i++) {
      Tokens line = new Tokens("program", texts.get(i), i + 1, TOKEN);
      if (line.take("operator")) {
        declarations.declareOperator(line);
        line.expectEnd();
      } else if (line.take("extern")) {
        declarations.declareExtern(line);
      } else if (line.take("set")) {
        declarations.set(line);
        line.expectEnd();
      } else if (line.take("calcite")) {
        if (!line.at("1.42") && !line.at("1.35")) {
          throw line.unexpected("1.42 or 1.35");
        }
        calcite = line.next("a version");
        line.expectEnd();
      } else if (!line.atEnd()) {
        (RULE_KEYWORDS.contains(keyword(line)) || line.at("variant") ? rules : lines).add(line);
      }
    }
    for (Tokens line : rules) {
      if (line.take("variant")) {
        declarations.declareVariant(line);
        continue;
      }
      declarations.declareRule(line.next("a keyword").toLowerCase(Locale.ROOT), line);
      line.expectEnd();
    }
  }

  /** Reads the whole program, or the stage that {@code opener} opens. */
  private void stage(Tokens opener) {
    Program.Settings settings = new Program.Settings();
    Block block = new Block();
    int before = parts.size();
    for (Tokens line = nextLine(opener); line != null; line = nextLine(opener)) {
      if (line.take("stage")) {
        if (!line.at("{")) {
          line.next("a name");
        }
        endPlanner(block, settings);
        stage(open(line));
      } else if (line.at("decorrelate") || line.at("trim")) {
        endPlanner(block, settings);
        parts.add(pass(line));
      } else {
        instruction(line, block, settings);
      }
    }
    List<Program.Step> steps = block.drain();
    if (!steps.isEmpty() || parts.size() == before) {
      parts.add(new Program.Stage(settings, steps));
    }
  }

  private void endPlanner(Block block, Program.Settings settings) {
    List<Program.Step> steps = block.drain();
    if (!steps.isEmpty()) {
      parts.add(new Program.Stage(settings, steps));
    }
  }

  private static Program.Pass pass(Tokens line) {
    Program.Pass pass = Program.Pass.TRIM;
    if (line.take("decorrelate")) {
      pass = line.take("top_down") ? Program.Pass.DECORRELATE_TOP_DOWN : Program.Pass.DECORRELATE;
    } else {
      line.expect("trim");
    }
    line.expectEnd();
    return pass;
  }

  private void instruction(Tokens line, Block block, Program.Settings settings) {
    String keyword = keyword(line);
    line.next("an instruction");
    switch (keyword) {
      case "option" -> {
        do {
          settings.options().add(constant(line, Program.Option.class));
        } while (!line.atEnd());
      }
      case "register" -> settings.registered().addAll(rules(line));
      case "request" -> settings.requested().add(declarations.convention(line));
      case "order" -> {
        HepMatchOrder order = constant(line, HepMatchOrder.class);
        bottomUp |= order == HepMatchOrder.BOTTOM_UP;
        block.setOrder(order);
      }
      case "limit" ->
          block.setLimit(line.take("none") ? HepProgram.MATCH_UNTIL_FIXPOINT : line.integer());
      case "rule" -> declarations.rule(line).ifPresent(block.builder()::addRuleInstance);
      case "rules" -> block.builder().addRuleCollection(rules(line));
      case "class" -> block.builder().addRuleClass(ruleClass(line));
      case "lookup" -> block.builder().addRuleByDescription(Declarations.string(line));
      case "converters" -> block.builder().addConverters(Declarations.guaranteed(line));
      case "common_subexpressions" -> block.builder().addCommonRelSubExprInstruction();
      case "group" -> group(open(line), block, settings);
      case "subprogram" -> block.addSubprogram(body(open(line), settings));
      case "repeat" -> {
        int rounds = line.at("{") ? Integer.MAX_VALUE : line.integer();
        repeats = true;
        block.addRepeat(body(open(line), settings), rounds);
      }
      case "include" -> throw line.error("the caller must expand `include`");
      case "stage", "decorrelate", "trim" ->
          throw line.error("`" + keyword + "` cannot be inside a subprogram");
      default -> throw line.error("unknown instruction `" + keyword + "`");
    }
    line.expectEnd();
  }

  private void group(Tokens opener, Block block, Program.Settings settings) {
    block.builder().addGroupBegin();
    for (Tokens line = nextLine(opener); line != null; line = nextLine(opener)) {
      if (!GROUP_KEYWORDS.contains(keyword(line)) && !line.at("register")) {
        throw line.unexpected("rule, rules, class or lookup inside a group");
      }
      instruction(line, block, settings);
    }
    block.builder().addGroupEnd();
  }

  private List<Program.Step> body(Tokens opener, Program.Settings settings) {
    Block block = new Block();
    for (Tokens line = nextLine(opener); line != null; line = nextLine(opener)) {
      instruction(line, block, settings);
    }
    return block.drain();
  }

  /** The next line of the block that {@code opener} opens, or null at its end. */
  private Tokens nextLine(Tokens opener) {
    Tokens line = lines.poll();
    if (opener != null && line == null) {
      throw opener.error("this block is never closed");
    }
    if (opener != null && line.take("}")) {
      line.expectEnd();
      return null;
    }
    return line;
  }

  private List<RelOptRule> rules(Tokens line) {
    List<RelOptRule> rules = new ArrayList<>();
    do {
      declarations.rule(line).ifPresent(rules::add);
    } while (!line.atEnd());
    return rules;
  }

  private static Class<? extends RelOptRule> ruleClass(Tokens line) {
    String name = line.next("a rule class");
    Class<? extends RelOptRule> declared = DeclaredRules.CLASSES.get(name.toLowerCase(Locale.ROOT));
    return declared != null ? declared
        : StockRules.ruleClass(name).or(() -> OwnClasses.named(name, RelOptRule.class))
            .orElseThrow(() -> line.error("unknown rule class " + name));
  }

  private static <E extends Enum<E>> E constant(Tokens line, Class<E> type) {
    for (E constant : type.getEnumConstants()) {
      if (line.take(constant.name())) {
        return constant;
      }
    }
    throw line.unexpected(
        "one of " + Arrays.toString(type.getEnumConstants()).toLowerCase(Locale.ROOT));
  }

  private static Tokens open(Tokens line) {
    line.expect("{");
    line.expectEnd();
    return line;
  }

  private static String keyword(Tokens line) {
    return line.peek(0).toLowerCase(Locale.ROOT);
  }
}
