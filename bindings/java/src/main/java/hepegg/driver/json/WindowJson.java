package hepegg.driver.json;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import hepegg.driver.base.Json;
import hepegg.driver.base.Reflect;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.calcite.rel.RelFieldCollation;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Window;
import org.apache.calcite.rel.logical.LogicalWindow;
import org.apache.calcite.rex.RexFieldCollation;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexOver;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.rex.RexWindow;
import org.apache.calcite.sql.SqlKind;

/** OVER calls and the Window operator, in both directions. */
final class WindowJson {
  private WindowJson() {
  }

  static void writeOver(RexOver over, ObjectNode json, ExpressionWriter expressions) {
    json.put("distinct", over.isDistinct());
    Attributes.writeFlag(json, "ignoreNulls", over.ignoreNulls());
    RexWindow window = over.getWindow();
    ObjectNode spec = json.putObject("window");
    if (!window.partitionKeys.isEmpty()) {
      spec.set("partition", expressions.writeAll(window.partitionKeys));
    }
    if (!window.orderKeys.isEmpty()) {
      spec.set("order", Json.array(window.orderKeys, key -> writeKey(key, expressions)));
    }
    Frame.of(window).write(spec, expressions);
  }

  static RexOver readOver(JsonNode json, List<RexNode> operands, ExpressionReader expressions) {
    JsonNode spec = json.get("window");
    RexWindow window = Frame.read(spec, expressions).window(
        expressions.readAll(spec.path("partition")),
        Json.list(spec.path("order"), key -> readKey(key, expressions)));
    return Reflect.create(RexOver.class, ExpressionReader.type(json),
        OperatorJson.readAggregate(json.get("op")), operands, window,
        Json.flag(json, "distinct", false), Json.flag(json, "ignoreNulls", false));
  }

  private static ObjectNode writeKey(RexFieldCollation key, ExpressionWriter expressions) {
    ObjectNode json = Json.object().set("expr", expressions.write(key.left));
    json.put("direction", key.getDirection().name())
        .put("null-direction", key.getNullDirection().name());
    Attributes.writeFlag(json, "implicitNulls",
        !key.right.contains(SqlKind.NULLS_FIRST) && !key.right.contains(SqlKind.NULLS_LAST));
    return json;
  }

  private static RexFieldCollation readKey(JsonNode json, ExpressionReader expressions) {
    Set<SqlKind> flags = EnumSet.noneOf(SqlKind.class);
    if (Json.constant(Json.get(json, "direction"), RelFieldCollation.Direction.class)
        .isDescending()) {
      flags.add(SqlKind.DESCENDING);
    }
    if (!Json.flag(json, "implicitNulls", false)) {
      flags.add(Json.string(json, "null-direction").equals("FIRST")
          ? SqlKind.NULLS_FIRST : SqlKind.NULLS_LAST);
    }
    return new RexFieldCollation(expressions.read(json, "expr"), flags);
  }

  static void write(Window window, ObjectNode json, ExpressionWriter overInput) {
    ExpressionWriter expressions = new ExpressionWriter(
        Stream.concat(overInput.columns().stream(), RexUtil.types(window.constants).stream())
            .toList(),
        overInput.subPlanId(), overInput.ownCalls());
    json.set("constants", expressions.writeAll(window.constants));
    json.set("windows", Json.array(window.groups, group -> {
      ObjectNode spec = Json.object();
      spec.set("partition", Json.integers(group.keys));
      spec.set("order", Attributes.writeCollation(group.orderKeys));
      Frame.of(group).write(spec, expressions);
      return spec.set("aggs", Json.array(group.aggCalls, call -> {
        ObjectNode agg = ((ObjectNode) expressions.write(call)).put("distinct", call.distinct);
        Attributes.writeFlag(agg, "ignoreNulls", call.ignoreNulls);
        return agg;
      }));
    }));
    json.set("rowType", TypeJson.write(window.getRowType()));
  }

  @SuppressWarnings("deprecation") // The constructors that both versions of Calcite have.
  static RelNode read(JsonNode json, RelNode input, ExpressionReader overInput) {
    List<RexLiteral> constants = Json.list(json.path("constants"), LiteralJson::read);
    ExpressionReader expressions = overInput.withColumns(RexUtil.types(constants));
    List<Window.Group> groups = Json.list(Json.get(json, "windows"), spec -> {
      List<Window.RexWinAggCall> calls = new ArrayList<>();
      for (JsonNode call : Json.get(spec, "aggs")) {
        calls.add(new Window.RexWinAggCall(OperatorJson.readAggregate(Json.get(call, "op")),
            ExpressionReader.type(call), expressions.readAll(call.path("operands")), calls.size(),
            Json.flag(call, "distinct", false), Json.flag(call, "ignoreNulls", false)));
      }
      return Frame.read(spec, expressions).group(Attributes.readColumns(spec.path("partition")),
          Attributes.readCollation(spec.path("order")), calls);
    });
    return new LogicalWindow(input.getCluster(), input.getTraitSet(), input, constants,
        TypeJson.read(Json.get(json, "rowType")), groups);
  }
}
