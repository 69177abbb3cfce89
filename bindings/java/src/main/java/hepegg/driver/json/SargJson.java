package hepegg.driver.json;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import java.util.function.Function;
import org.apache.calcite.avatica.util.ByteString;
import org.apache.calcite.rel.externalize.RelJson;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexUnknownAs;
import org.apache.calcite.util.DateString;
import org.apache.calcite.util.JsonBuilder;
import org.apache.calcite.util.Sarg;
import org.apache.calcite.util.TimeString;
import org.apache.calcite.util.TimestampString;

/** The value of a SEARCH argument, in both directions. Each bound is JSON inside a string. */
@SuppressWarnings({"unchecked", "rawtypes"})
final class SargJson {
  private static final RelJson STOCK = RelJson.create().withJsonBuilder(new JsonBuilder());

  private SargJson() {
  }

  static JsonNode write(Sarg<?> sarg) {
    return Json.MAPPER.valueToTree(STOCK.toJson((Sarg) sarg));
  }

  static Sarg<?> read(JsonNode json, RelDataType type) {
    RangeSet ranges = TreeRangeSet.create();
    for (JsonNode range : Json.get(json, "rangeSet")) {
      ranges.add(range(range, type));
    }
    return Sarg.of(Json.constant(Json.get(json, "nullAs"), RexUnknownAs.class), ranges);
  }

  private static Range range(JsonNode json, RelDataType type) {
    Function<Integer, Comparable> bound =
        i -> bound(Json.parse("a range's bound", Json.string(json.path(i))), type);
    return switch (Json.string(json.path(0))) {
      case "all" -> Range.all();
      case "singleton" -> Range.singleton(bound.apply(1));
      case "atLeast" -> Range.atLeast(bound.apply(1));
      case "atMost" -> Range.atMost(bound.apply(1));
      case "greaterThan" -> Range.greaterThan(bound.apply(1));
      case "lessThan" -> Range.lessThan(bound.apply(1));
      case "closed" -> Range.closed(bound.apply(1), bound.apply(2));
      case "closedOpen" -> Range.closedOpen(bound.apply(1), bound.apply(2));
      case "openClosed" -> Range.openClosed(bound.apply(1), bound.apply(2));
      case "open" -> Range.open(bound.apply(1), bound.apply(2));
      default -> throw new BadRequest("unknown range " + json);
    };
  }

  private static Comparable bound(JsonNode json, RelDataType type) {
    return switch (type.getSqlTypeName()) {
      case BOOLEAN -> json.asBoolean();
      case REAL, FLOAT, DOUBLE -> LiteralJson.approximate(json);
      case CHAR, VARCHAR -> LiteralJson.string(Json.string(json, "value"), type);
      case BINARY, VARBINARY -> ByteString.ofBase64(Json.string(json));
      case DATE -> Json.MAPPER.convertValue(json, DateString.class);
      case TIME, TIME_WITH_LOCAL_TIME_ZONE -> Json.MAPPER.convertValue(json, TimeString.class);
      case TIMESTAMP, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
          Json.MAPPER.convertValue(json, TimestampString.class);
      default -> LiteralJson.number(json);
    };
  }
}
