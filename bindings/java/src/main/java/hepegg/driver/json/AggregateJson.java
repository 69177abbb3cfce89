package hepegg.driver.json;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import hepegg.driver.base.Json;
import java.util.List;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.AggregateCall;
import org.apache.calcite.rel.logical.LogicalAggregate;

/** The Aggregate operator, in both directions. */
final class AggregateJson {
  private AggregateJson() {
  }

  static void write(Aggregate aggregate, ObjectNode json, ExpressionWriter expressions) {
    json.set("group", Json.integers(aggregate.getGroupSet()));
    if (!aggregate.getGroupSets().equals(List.of(aggregate.getGroupSet()))) {
      json.set("groups", Json.array(aggregate.getGroupSets(), Json::integers));
    }
    json.set("aggs", Json.array(aggregate.getAggCallList(), call -> writeCall(call, expressions)));
  }

  static RelNode read(JsonNode json, RelNode input, ExpressionReader expressions) {
    return LogicalAggregate.create(input, List.of(),
        Attributes.readColumns(Json.get(json, "group")),
        json.hasNonNull("groups") ? Json.list(json.get("groups"), Attributes::readColumns) : null,
        Json.list(json.path("aggs"), call -> readCall(call, expressions)));
  }

  private static ObjectNode writeCall(AggregateCall call, ExpressionWriter expressions) {
    ObjectNode json = Json.object();
    json.set("agg", OperatorJson.write(call.getAggregation()));
    json.set("type", TypeJson.write(call.getType()));
    json.put("distinct", call.isDistinct()).set("operands", Json.integers(call.getArgList()));
    json.put("name", call.getName());
    if (call.hasFilter()) {
      json.put("filter", call.filterArg);
    }
    Attributes.writeFlag(json, "approximate", call.isApproximate());
    Attributes.writeFlag(json, "ignoreNulls", call.ignoreNulls());
    if (!call.rexList.isEmpty()) {
      json.set("exprs", expressions.writeAll(call.rexList));
    }
    if (call.distinctKeys != null) {
      json.set("distinctKeys", Json.integers(call.distinctKeys));
    }
    if (!call.collation.getFieldCollations().isEmpty()) {
      json.set("collation", Attributes.writeCollation(call.collation));
    }
    return json;
  }

  private static AggregateCall readCall(JsonNode json, ExpressionReader expressions) {
    return AggregateCall.create(OperatorJson.readAggregate(Json.get(json, "agg")),
        Json.flag(json, "distinct", false),
        Json.flag(json, "approximate", false),
        Json.flag(json, "ignoreNulls", false),
        expressions.readAll(json.path("exprs")),
        Json.list(json.path("operands"), Json::integer),
        json.hasNonNull("filter") ? Json.integer(json.get("filter")) : -1,
        json.has("distinctKeys") ? Attributes.readColumns(json.get("distinctKeys")) : null,
        Attributes.readCollation(json.path("collation")),
        ExpressionReader.type(json),
        json.path("name").textValue());
  }
}
