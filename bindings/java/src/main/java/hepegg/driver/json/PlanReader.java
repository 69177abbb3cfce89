package hepegg.driver.json;

import com.fasterxml.jackson.databind.JsonNode;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import hepegg.driver.declared.Operator;
import hepegg.driver.own.OwnOperator;
import hepegg.driver.schema.Catalog;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.rel.RelNode;

/** Reads plan JSON, as notes/plan-json.md specifies it. */
public final class PlanReader {
  private final Catalog catalog;
  private final Map<String, Operator> declared;
  private final Function<String, Optional<OwnOperator>> ownOperators;
  private final RelOptCluster cluster;
  private final Map<String, RelNode> rels = new HashMap<>();
  private RelNode last;

  public PlanReader(Catalog catalog, Map<String, Operator> declared,
      Function<String, Optional<OwnOperator>> ownOperators, RelOptCluster cluster) {
    this.catalog = catalog;
    this.declared = declared;
    this.ownOperators = ownOperators;
    this.cluster = cluster;
  }

  public RelNode read(JsonNode plan) {
    for (JsonNode json : plan.path("rels")) {
      try {
        last = operator(json);
        // Derived now, so that a faulty operator is reported here and not as a rule's failure.
        last.getRowType();
        if (rels.put(Json.string(json, "id"), last) != null) {
          throw new BadRequest("the id is used twice");
        }
      } catch (RuntimeException | AssertionError e) {
        throw new BadRequest("plan JSON, rel " + json.path("id") + ": " + BadRequest.describe(e));
      }
    }
    if (last == null) {
      throw new BadRequest("plan JSON needs \"rels\", an array of operators");
    }
    return last;
  }

  private RelNode operator(JsonNode json) {
    String name = Json.string(json, "relOp");
    List<RelNode> inputs = json.has("inputs") ? Json.list(json.get("inputs"), this::lookUp)
        : last == null ? List.of() : List.of(last);
    if (declared.containsKey(name)) {
      return declared.get(name).apply(cluster, inputs);
    }
    ExpressionReader expressions = new ExpressionReader(
        Attributes.columnTypes(inputs), cluster.getRexBuilder(), catalog, this::lookUp);
    StockOperator stock = new StockOperator(json, inputs, expressions, cluster);
    return ownOperators.apply(name).map(own -> own.like(stock.build(own.kind().logical())))
        .orElseGet(() ->
            stock.build(name.replaceFirst("^org\\.apache\\.calcite\\.rel\\.\\w+\\.", "")));
  }

  private RelNode lookUp(JsonNode id) {
    return Optional.ofNullable(rels.get(Json.string(id)))
        .orElseThrow(() -> new BadRequest("no earlier rel has the id " + id));
  }
}
