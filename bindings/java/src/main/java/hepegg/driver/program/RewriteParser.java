package hepegg.driver.program;

import hepegg.driver.base.Tokens;
import hepegg.driver.declared.Operator;
import hepegg.driver.declared.Rewrite;
import hepegg.driver.declared.Term;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Reads {@code : pattern => result | result}. */
final class RewriteParser {
  private final Tokens line;
  private final Map<String, Operator> operators;
  private final Set<String> bound = new HashSet<>();
  private boolean inPattern = true;

  private RewriteParser(Tokens line, Map<String, Operator> operators) {
    this.line = line;
    this.operators = operators;
  }

  static Rewrite read(String description, Tokens line, Map<String, Operator> operators) {
    RewriteParser parser = new RewriteParser(line, operators);
    line.expect(":");
    if (!(parser.term() instanceof Term.Apply pattern)) {
      throw line.error("a pattern starts with an operator");
    }
    line.expect("=>");
    parser.inPattern = false;
    List<Term> results = new ArrayList<>();
    do {
      results.add(parser.term());
    } while (line.take("|"));
    return new Rewrite(description, pattern, results);
  }

  private Term term() {
    if (!inPattern && line.take("@")) {
      return new Term.Matched();
    }
    if (line.peek(0).startsWith("?")) {
      String name = line.next("a variable");
      if (inPattern) {
        bound.add(name);
      } else if (!bound.contains(name)) {
        throw line.error("the pattern does not bind " + name);
      }
      return new Term.Variable(name);
    }
    boolean parenthesized = line.take("(");
    Operator operator = operators.get(line.peek(0));
    if (operator == null) {
      throw line.unexpected("a declared operator");
    }
    line.next("an operator");
    List<Term> inputs = new ArrayList<>();
    while (parenthesized && !line.take(")")) {
      inputs.add(term());
    }
    if (inputs.size() != operator.arity()) {
      throw line.error(
          operator.name() + " takes " + operator.arity() + " inputs, not " + inputs.size());
    }
    return new Term.Apply(operator, inputs);
  }
}
