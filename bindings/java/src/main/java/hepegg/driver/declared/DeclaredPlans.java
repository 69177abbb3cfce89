package hepegg.driver.declared;

import hepegg.driver.base.BadRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.rel.RelNode;

/** Reads the indented plan text of declared operators. */
public final class DeclaredPlans {
  private final List<String> lines;
  private final Map<String, Operator> operators;
  private final RelOptCluster cluster;
  private int position;

  private DeclaredPlans(String text, Map<String, Operator> operators, RelOptCluster cluster) {
    this.lines = text.lines().toList();
    this.operators = operators;
    this.cluster = cluster;
  }

  /** Whether the text starts with a line that is one bare name, and is no query. */
  public static boolean isDeclaredPlan(String text, Map<String, Operator> operators) {
    String first = text.strip().lines().findFirst().orElse("").strip();
    return operators.containsKey(first)
        || first.matches("\\w+") && !first.matches("(?i)select|with|values|table");
  }

  public static RelNode read(String text, Map<String, Operator> operators, RelOptCluster cluster) {
    DeclaredPlans reader = new DeclaredPlans(text, operators, cluster);
    RelNode root = reader.node();
    if (reader.nextIndent() >= 0) {
      throw new BadRequest("plan line " + (reader.position + 1) + ": a second root");
    }
    return root;
  }

  private RelNode node() {
    int indent = nextIndent();
    String name = lines.get(position++).strip();
    String place = "plan line " + position + ": ";
    Operator operator = operators.get(name);
    if (operator == null) {
      throw new BadRequest(place + "the program declares no operator `" + name + "`");
    }
    List<RelNode> inputs = new ArrayList<>();
    while (nextIndent() > indent) {
      inputs.add(node());
    }
    try {
      return operator.apply(cluster, inputs);
    } catch (BadRequest e) {
      throw new BadRequest(place + e.getMessage());
    }
  }

  /** The indentation of the next line that is not blank, or -1 at the end. */
  private int nextIndent() {
    while (position < lines.size() && lines.get(position).isBlank()) {
      position++;
    }
    return position == lines.size()
        ? -1 : lines.get(position).length() - lines.get(position).stripLeading().length();
  }
}
