package hepegg.driver.json;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.ImmutableMap;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import java.util.List;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.calcite.linq4j.Ord;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.rules.MultiJoin;
import org.apache.calcite.util.ImmutableIntList;

/** The MultiJoin operator, in both directions. */
final class MultiJoinJson {
  private MultiJoinJson() {
  }

  static void write(MultiJoin join, ObjectNode json, ExpressionWriter expressions) {
    json.set("joinFilter", expressions.write(join.getJoinFilter()));
    json.put("isFullOuterJoin", join.isFullOuterJoin());
    json.set("joinTypes",
        Json.array(join.getJoinTypes(), type -> Json.NODES.textNode(type.name())));
    json.set("outerJoinConditions", expressions.writeAll(join.getOuterJoinConditions()));
    json.set("projFields", Json.array(join.getProjFields(),
        fields -> fields == null ? Json.NODES.nullNode() : Json.integers(fields)));
    if (join.getPostJoinFilter() != null) {
      json.set("postJoinFilter", expressions.write(join.getPostJoinFilter()));
    }
    json.set("joinFieldRefCounts",
        Json.array(new TreeMap<>(join.getJoinFieldRefCountsMap()).values(), Json::integers));
    json.set("rowType", TypeJson.write(join.getRowType()));
  }

  static RelNode read(JsonNode json, List<RelNode> inputs, ExpressionReader expressions) {
    ImmutableMap.Builder<Integer, ImmutableIntList> counts = ImmutableMap.builder();
    Ord.forEach(
        perInput(json, "joinFieldRefCounts", inputs, item -> Json.list(item, Json::integer)),
        (columns, input) -> counts.put(input, ImmutableIntList.copyOf(columns)));
    return new MultiJoin(inputs.get(0).getCluster(), inputs,
        expressions.read(json, "joinFilter"),
        TypeJson.read(Json.get(json, "rowType")),
        Json.flag(json, "isFullOuterJoin", false),
        perInput(json, "outerJoinConditions", inputs, expressions::readOptional),
        perInput(json, "joinTypes", inputs, type -> Json.constant(type, JoinRelType.class)),
        perInput(json, "projFields", inputs,
            fields -> fields.isNull() ? null : Attributes.readColumns(fields)),
        counts.build(),
        expressions.readOptional(json.path("postJoinFilter")));
  }

  private static <T> List<T> perInput(JsonNode json, String key, List<RelNode> inputs,
      Function<JsonNode, T> read) {
    if (Json.get(json, key).size() != inputs.size()) {
      throw new BadRequest("\"" + key + "\" needs one item for each input");
    }
    return Json.list(json.get(key), read);
  }
}
