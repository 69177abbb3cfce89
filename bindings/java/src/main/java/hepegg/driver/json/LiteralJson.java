package hepegg.driver.json;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import hepegg.driver.base.Reflect;
import hepegg.driver.schema.Types;
import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.apache.calcite.avatica.util.ByteString;
import org.apache.calcite.rel.externalize.RelEnumTypes;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.runtime.FlatLists;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.calcite.util.DateString;
import org.apache.calcite.util.NlsString;
import org.apache.calcite.util.Sarg;
import org.apache.calcite.util.TimeString;
import org.apache.calcite.util.TimeWithTimeZoneString;
import org.apache.calcite.util.TimestampString;
import org.apache.calcite.util.TimestampWithTimeZoneString;

/** Literals, in both directions. */
final class LiteralJson {
  /** The builder's last step, which neither pads nor retypes a value as its public ones do. */
  private static final Method MAKE = Reflect.method(
      RexBuilder.class, "makeLiteral", Comparable.class, RelDataType.class, SqlTypeName.class);
  private static final Method STOCK_SYMBOL = Reflect.method(RelEnumTypes.class, "toEnum");
  private static final RexBuilder BUILDER = new RexBuilder(Types.FACTORY);

  private LiteralJson() {
  }

  static ObjectNode write(RexLiteral literal) {
    ObjectNode json = Json.object();
    json.set("literal", writeValue(literal));
    json.set("type", TypeJson.write(literal.getType()));
    if (literal.getTypeName() == SqlTypeName.DECIMAL && !literal.isNull()
        && SqlTypeUtil.isApproximateNumeric(literal.getType())) {
      json.put("exact", true);
    } else if (literal.getValue3() instanceof Enum<?> symbol && !isStockSymbol(symbol)) {
      json.put("class", symbol.getDeclaringClass().getName());
    }
    return json;
  }

  private static JsonNode writeValue(RexLiteral literal) {
    if (literal.getTypeName().name().endsWith("_TZ") && !literal.isNull()) {
      return Json.NODES.textNode(Reflect.field(literal, "value").toString());
    }
    Object value = literal.getValue3();
    if (value instanceof Sarg<?> sarg) {
      return SargJson.write(sarg);
    } else if (value instanceof List<?> items) {
      return Json.array(items, item -> write((RexLiteral) item));
    } else if (value instanceof Enum<?> symbol) {
      return Json.NODES.textNode(symbol.name());
    } else if (value instanceof ByteString || value instanceof UUID
        || value instanceof Double number && (!Double.isFinite(number) || number.equals(-0.0))) {
      return Json.NODES.textNode(value.toString());
    } else if (value instanceof BigDecimal number) {
      return Json.NODES.numberNode(number);
    } else if (value == null || value instanceof Number || value instanceof String
        || value instanceof Boolean) {
      return Json.MAPPER.valueToTree(value);
    }
    throw new BadRequest("plan JSON has no form for the literal " + literal);
  }

  private static boolean isStockSymbol(Enum<?> symbol) {
    try {
      return RelEnumTypes.fromEnum(symbol) != null;
    } catch (AssertionError unregistered) {
      return false;
    }
  }

  static RexLiteral read(JsonNode json) {
    RelDataType type = TypeJson.read(Json.get(json, "type"));
    JsonNode value = json.path("literal");
    SqlTypeName name = type.getSqlTypeName();
    if (value.isNull()) {
      return make(null, type, SqlTypeName.NULL);
    } else if (value.has("rangeSet")) {
      return make(SargJson.read(value, type), type, SqlTypeName.SARG);
    } else if (value.isArray()) {
      return make(FlatLists.ofComparable(comparables(Json.list(value, LiteralJson::read))),
          type, name);
    } else if (SqlTypeUtil.isExactNumeric(type) || Json.flag(json, "exact", false)) {
      return make(number(value), type, SqlTypeName.DECIMAL);
    } else if (SqlTypeUtil.isInterval(type)) {
      return make(number(value), type, name);
    }
    return switch (name.name()) {
      case "BOOLEAN" -> make(Json.flag(json, "literal", false), type, name);
      case "REAL", "FLOAT", "DOUBLE" -> make(approximate(value), type, SqlTypeName.DOUBLE);
      case "CHAR", "VARCHAR" -> make(string(Json.string(value), type), type, SqlTypeName.CHAR);
      case "BINARY", "VARBINARY" ->
          make(ByteString.of(Json.string(value), 16), type, SqlTypeName.BINARY);
      case "DATE" -> make(DateString.fromDaysSinceEpoch(Json.integer(value)), type, name);
      case "TIME", "TIME_WITH_LOCAL_TIME_ZONE" ->
          make(TimeString.fromMillisOfDay(Json.integer(value)), type, name);
      case "TIMESTAMP", "TIMESTAMP_WITH_LOCAL_TIME_ZONE" ->
          make(TimestampString.fromMillisSinceEpoch(number(value).longValueExact()), type, name);
      case "TIME_TZ" -> make(new TimeWithTimeZoneString(Json.string(value)), type, name);
      case "TIMESTAMP_TZ" -> make(new TimestampWithTimeZoneString(Json.string(value)), type, name);
      case "UUID" -> make(UUID.fromString(Json.string(value)), type, name);
      case "SYMBOL" -> make(symbol(json), type, name);
      default -> throw new BadRequest("plan JSON has no form for a literal of type " + type);
    };
  }

  static NlsString string(String text, RelDataType type) {
    return new NlsString(text, type.getCharset().name(), type.getCollation());
  }

  /** A Double, or a BigDecimal in the versions of Calcite that hold approximate numbers so. */
  static Comparable<?> approximate(JsonNode value) {
    Double number = value.isTextual() ? Double.valueOf(value.textValue())
        : Double.valueOf(number(value).doubleValue());
    return RexLiteral.valueMatchesType(number, SqlTypeName.DOUBLE, false) ? number : number(value);
  }

  static BigDecimal number(JsonNode value) {
    if (!value.isNumber()) {
      throw new BadRequest("expected a number, found " + value);
    }
    return value.decimalValue();
  }

  private static Object symbol(JsonNode json) {
    String name = Json.string(json, "literal");
    if (!json.has("class")) {
      return Reflect.call(STOCK_SYMBOL, null, name);
    }
    Class<?> type = Reflect.calciteClass(
        Json.string(json, "class").replaceFirst("^org\\.apache\\.calcite\\.", ""));
    return Optional.ofNullable(Reflect.constants(type, Enum.class).get(name))
        .orElseThrow(() -> new BadRequest(type.getName() + " has no symbol " + name));
  }

  /** Calcite keeps the items of a collection literal in a list that is itself comparable. */
  @SuppressWarnings({"unchecked", "rawtypes"})
  private static List<Comparable> comparables(List<RexLiteral> items) {
    return (List) items;
  }

  private static RexLiteral make(Object value, RelDataType type, SqlTypeName valueType) {
    return (RexLiteral) Reflect.call(MAKE, BUILDER, value, type, valueType);
  }
}
