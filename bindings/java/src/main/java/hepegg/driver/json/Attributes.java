package hepegg.driver.json;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.ImmutableSet;
import hepegg.driver.base.Json;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelCollation;
import org.apache.calcite.rel.RelCollations;
import org.apache.calcite.rel.RelDistribution;
import org.apache.calcite.rel.RelDistributions;
import org.apache.calcite.rel.RelFieldCollation;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.CorrelationId;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.util.ImmutableBitSet;
import org.apache.calcite.util.ImmutableIntList;

/** Column sets, collations, distributions and correlation ids, in both directions. */
final class Attributes {
  private static final Map<Integer, CorrelationId> CORRELATIONS = new HashMap<>();

  private Attributes() {
  }

  /** One object for each number, since some of Calcite's rules compare ids by identity. */
  static CorrelationId correlation(int number) {
    return CORRELATIONS.computeIfAbsent(number, CorrelationId::new);
  }

  static ImmutableBitSet readColumns(JsonNode json) {
    return ImmutableBitSet.of(Json.list(json, Json::integer));
  }

  static ArrayNode writeCollation(RelCollation collation) {
    return Json.array(collation.getFieldCollations(), key -> Json.object()
        .put("field", key.getFieldIndex())
        .put("direction", key.direction.name())
        .put("nulls", key.nullDirection.name()));
  }

  static RelCollation readCollation(JsonNode json) {
    return RelCollations.of(Json.list(json, key -> new RelFieldCollation(
        Json.integer(Json.get(key, "field")),
        Json.constant(Json.get(key, "direction"), RelFieldCollation.Direction.class),
        Json.constant(Json.get(key, "nulls"), RelFieldCollation.NullDirection.class))));
  }

  static ObjectNode writeDistribution(RelDistribution distribution) {
    ObjectNode json = Json.object().put("type", distribution.getType().name());
    return distribution.getKeys().isEmpty()
        ? json : json.set("keys", Json.integers(distribution.getKeys()));
  }

  static RelDistribution readDistribution(JsonNode json) {
    return RelDistributions.of(Json.constant(Json.get(json, "type"), RelDistribution.Type.class),
        ImmutableIntList.copyOf(Json.list(json.path("keys"), Json::integer)));
  }

  static void writeVariables(RelNode rel, ObjectNode json) {
    if (!rel.getVariablesSet().isEmpty()) {
      json.set("variablesSet",
          Json.array(rel.getVariablesSet(), id -> Json.NODES.numberNode(id.getId())));
    }
  }

  static ImmutableSet<CorrelationId> readVariables(JsonNode json) {
    return ImmutableSet.copyOf(
        Json.list(json.path("variablesSet"), id -> correlation(Json.integer(id))));
  }

  /** Writes a flag that is left out when false. */
  static void writeFlag(ObjectNode json, String key, boolean value) {
    if (value) {
      json.put(key, true);
    }
  }

  /** The types that input references stand for: the inputs' columns, side by side. */
  static List<RelDataType> columnTypes(List<RelNode> inputs) {
    List<RelDataType> types = new ArrayList<>();
    inputs.forEach(input -> types.addAll(RelOptUtil.getFieldTypeList(input.getRowType())));
    return types;
  }
}
