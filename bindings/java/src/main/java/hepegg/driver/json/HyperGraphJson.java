package hepegg.driver.json;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import hepegg.driver.base.Json;
import hepegg.driver.base.Reflect;
import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.plan.Convention;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.util.ImmutableBitSet;

/** The HyperGraph operator, in both directions. Calcite 1.35 lacks it, hence the reflection. */
final class HyperGraphJson {
  private static final List<String> EDGE_SETS = List.of("leftNodeUsedInPredicate",
      "rightNodeUsedInPredicate", "initialLeftNodeBits", "initialRightNodeBits");

  private HyperGraphJson() {
  }

  static void write(RelNode graph, ObjectNode json, ExpressionWriter expressions) {
    writeSets(graph, List.of("notProjectInputs"), json);
    json.set("edges", Json.array((List<?>) Reflect.field(graph, "edges"), edge -> {
      ObjectNode item = writeSets(
          Reflect.field(edge, "tes"), List.of("leftSet", "rightSet"), Json.object());
      item.put("joinType", ((JoinRelType) Reflect.field(edge, "joinType")).lowerName);
      item.set("condition", expressions.write((RexNode) Reflect.field(edge, "condition")));
      item.set("conflictRules", Json.array((List<?>) Reflect.field(edge, "conflictRules"),
          rule -> writeSets(rule, List.of("from", "to"), Json.object())));
      return writeSets(edge, EDGE_SETS, item);
    }));
    json.set("rowType", TypeJson.write(graph.getRowType()));
  }

  static RelNode read(JsonNode json, List<RelNode> inputs, ExpressionReader expressions) {
    List<Object> edges = Json.list(Json.get(json, "edges"), edge -> {
      List<Object> arguments = new ArrayList<>();
      arguments.add(
          create("HyperEdge$TotalEligibilitySet", set(edge, "leftSet"), set(edge, "rightSet")));
      arguments.add(Json.list(edge.path("conflictRules"),
          rule -> create("ConflictRule", set(rule, "from"), set(rule, "to"))));
      EDGE_SETS.forEach(key -> arguments.add(set(edge, key)));
      arguments.add(Json.constant(Json.get(edge, "joinType"), JoinRelType.class));
      arguments.add(expressions.read(edge, "condition"));
      return create("HyperEdge", arguments.toArray());
    });
    RelOptCluster cluster = inputs.get(0).getCluster();
    return (RelNode) create("HyperGraph", cluster, cluster.traitSetOf(Convention.NONE), inputs,
        set(json, "notProjectInputs"), edges, TypeJson.read(Json.get(json, "rowType")));
  }

  /** Writes fields that hold a set of inputs as a bit mask. */
  private static ObjectNode writeSets(Object owner, List<String> fields, ObjectNode json) {
    fields.forEach(field -> json.set(field,
        Json.integers(ImmutableBitSet.valueOf((Long) Reflect.field(owner, field)))));
    return json;
  }

  private static long set(JsonNode json, String key) {
    long[] words = Attributes.readColumns(Json.get(json, key)).toLongArray();
    return words.length == 0 ? 0 : words[0];
  }

  private static Object create(String className, Object... arguments) {
    return Reflect.create(Reflect.calciteClass("rel.rules." + className), arguments);
  }
}
