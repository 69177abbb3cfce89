package hepegg.driver.json;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import hepegg.driver.base.Reflect;
import java.util.List;
import java.util.Map;
import org.apache.calcite.rel.RelCollation;
import org.apache.calcite.rel.core.Window;
import org.apache.calcite.rex.RexFieldCollation;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexWindow;
import org.apache.calcite.rex.RexWindowBound;
import org.apache.calcite.rex.RexWindowBounds;
import org.apache.calcite.util.ImmutableBitSet;

/** The frame of a window. {@code exclusion} is null where Calcite's version has none. */
record Frame(boolean rows, RexWindowBound lower, RexWindowBound upper, Object exclusion) {
  private static final String NO_EXCLUSION = "NO_OTHER";
  private static final Map<String, ?> EXCLUSIONS = Reflect.optionalClass("rex.RexWindowExclusion")
      .<Map<String, ?>>map(type -> Reflect.constants(type, type)).orElse(Map.of());

  static Frame of(RexWindow window) {
    return new Frame(window.isRows(), window.getLowerBound(), window.getUpperBound(),
        Reflect.optionalField(window, "exclude").orElse(null));
  }

  static Frame of(Window.Group group) {
    return new Frame(group.isRows, group.lowerBound, group.upperBound,
        Reflect.optionalField(group, "exclude").orElse(null));
  }

  static Frame read(JsonNode json, ExpressionReader expressions) {
    boolean rows = json.has("rows-lower");
    String unit = rows ? "rows" : "range";
    String excluded = json.has("exclude")
        ? Json.string(json.get("exclude"), "type").replace("NO OTHERS", NO_EXCLUSION)
        : NO_EXCLUSION;
    Object exclusion = EXCLUSIONS.get("EXCLUDE_" + excluded);
    if (exclusion == null && !excluded.equals(NO_EXCLUSION)) {
      throw new BadRequest("unknown window exclusion " + excluded);
    }
    return new Frame(rows, readBound(Json.get(json, unit + "-lower"), expressions),
        readBound(Json.get(json, unit + "-upper"), expressions), exclusion);
  }

  void write(ObjectNode json, ExpressionWriter expressions) {
    String unit = rows ? "rows" : "range";
    json.set(unit + "-lower", writeBound(lower, expressions));
    json.set(unit + "-upper", writeBound(upper, expressions));
    if (exclusion instanceof Enum<?> excluded && !excluded.name().endsWith(NO_EXCLUSION)) {
      json.putObject("exclude").put("type", excluded.name().replace("EXCLUDE_", ""));
    }
  }

  RexWindow window(List<RexNode> partition, List<RexFieldCollation> order) {
    return exclusion == null
        ? Reflect.create(RexWindow.class, partition, order, lower, upper, rows)
        : Reflect.create(RexWindow.class, partition, order, lower, upper, rows, exclusion);
  }

  Window.Group group(ImmutableBitSet keys, RelCollation order, List<Window.RexWinAggCall> calls) {
    return exclusion == null
        ? Reflect.create(Window.Group.class, keys, rows, lower, upper, order, calls)
        : Reflect.create(Window.Group.class, keys, rows, lower, upper, exclusion, order, calls);
  }

  private static ObjectNode writeBound(RexWindowBound bound, ExpressionWriter expressions) {
    String side = bound.isPreceding() ? "PRECEDING" : "FOLLOWING";
    if (bound.isCurrentRow() || bound.isUnbounded()) {
      return Json.object().put("type", bound.isCurrentRow() ? "CURRENT_ROW" : "UNBOUNDED_" + side);
    }
    return Json.object().put("type", side).set("offset", expressions.write(bound.getOffset()));
  }

  private static RexWindowBound readBound(JsonNode json, ExpressionReader expressions) {
    return switch (Json.string(json, "type")) {
      case "CURRENT_ROW" -> RexWindowBounds.CURRENT_ROW;
      case "UNBOUNDED_PRECEDING" -> RexWindowBounds.UNBOUNDED_PRECEDING;
      case "UNBOUNDED_FOLLOWING" -> RexWindowBounds.UNBOUNDED_FOLLOWING;
      case "PRECEDING" -> RexWindowBounds.preceding(expressions.read(json, "offset"));
      case "FOLLOWING" -> RexWindowBounds.following(expressions.read(json, "offset"));
      default -> throw new BadRequest("unknown window bound " + json);
    };
  }
}
