package hepegg;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import hepegg.driver.json.PlanReader;
import hepegg.driver.own.Kinds;
import hepegg.driver.own.OwnOperator;
import hepegg.driver.run.Clusters;
import hepegg.driver.run.OneFiring;
import hepegg.driver.schema.Catalog;
import hepegg.export.DeclarationText;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.rel.RelNode;

/**
 * Has hepegg generate plans for a rule's operands, fires the rule on them here, and has each firing
 * checked on generated data.
 *
 * <pre>{@code
 * RuleCheck.of(MyRules.PUSH_FILTER).assertRight();
 * }</pre>
 */
public final class RuleCheck {
  private final RelOptRule rule;
  private final DeclarationText declarations = new DeclarationText();
  private final Map<String, String> files = new HashMap<>();
  private final Map<String, String> options = new HashMap<>();

  private RuleCheck(RelOptRule rule) {
    this.rule = rule;
    declarations.extern(rule.toString().replaceAll("\\W+", "_"), rule, Optional.empty());
  }

  public static RuleCheck of(RelOptRule rule) {
    return new RuleCheck(rule);
  }

  /** Builds the plans over these CREATE TABLE statements, and not over hepegg's own tables. */
  public RuleCheck schema(String text) {
    files.put("schema.sql", text);
    options.put("--schema", "schema.sql");
    return this;
  }

  /** Sets on how many different plans the rule should fire; by default 500. */
  public RuleCheck firings(int plans) {
    options.put("--firings", String.valueOf(plans));
    return this;
  }

  /** Sets the seed of the plans and the data; by default 0. */
  public RuleCheck seed(long seed) {
    options.put("--seed", Long.toUnsignedString(seed));
    return this;
  }

  /** Adds a line such as {@code operator MyJoin is join ignoring cost}. */
  public RuleCheck declare(String line) {
    declarations.declare(line);
    return this;
  }

  public Verdict verdict() {
    files.put("rule.hep", declarations.toString());
    List<String> arguments = new ArrayList<>(List.of("validate", "rule.hep", "--hosted", "--json"));
    options.forEach((option, value) -> arguments.addAll(List.of(option, value)));
    return Command.run(arguments, files, this::answer).get(0);
  }

  /** Fails the test if the rule is wrong, with a witness, or if it never fires. */
  public void assertRight() {
    Verdict.assertRight(List.of(verdict()), false);
  }

  private JsonNode answer(JsonNode request) {
    ObjectNode answer = Json.object();
    try {
      RelNode plan = new PlanReader(Catalog.of(Json.string(request, "schema")), Map.of(),
          this::ownOperator, Clusters.create(true, false))
          .read(Json.parse("the plan", Json.string(request, "plan")));
      OneFiring.attempt(rule, Clusters.reset(plan), answer);
    } catch (BadRequest e) {
      answer.put("error", e.getMessage()).put("kind", "request");
    } catch (RuntimeException | AssertionError e) {
      answer.put("error", e.getClass().getSimpleName() + ": " + BadRequest.describe(e));
    }
    return answer;
  }

  private Optional<OwnOperator> ownOperator(String name) {
    return Optional.ofNullable(declarations.classes().get(name))
        .map(type -> new OwnOperator(type, Kinds.of(type).orElseThrow()));
  }
}
