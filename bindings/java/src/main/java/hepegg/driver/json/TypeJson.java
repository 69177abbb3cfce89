package hepegg.driver.json;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import hepegg.driver.base.Reflect;
import hepegg.driver.schema.Types;
import java.lang.reflect.Method;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.calcite.avatica.util.TimeUnit;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rel.type.RelDataTypeFactory;
import org.apache.calcite.rel.type.RelDataTypeFactoryImpl;
import org.apache.calcite.rel.type.RelDataTypeField;
import org.apache.calcite.rel.type.RelDataTypeFieldImpl;
import org.apache.calcite.rel.type.RelRecordType;
import org.apache.calcite.rel.type.StructKind;
import org.apache.calcite.sql.SqlIntervalQualifier;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.apache.calcite.sql.type.IntervalSqlType;
import org.apache.calcite.sql.type.SqlTypeName;

/** Types, in both directions. */
final class TypeJson {
  private static final RelDataTypeFactory FACTORY = Types.FACTORY;
  private static final int UNSPECIFIED = RelDataType.PRECISION_NOT_SPECIFIED;
  private static final Method CANONIZE = Reflect.method(RelDataTypeFactoryImpl.class, "canonize");
  private static final Pattern QUALIFIER =
      Pattern.compile("(\\w+)(?:\\((\\d+)(?:, (\\d+))?\\))?(?: TO (\\w+)(?:\\((\\d+)\\))?)?");

  private TypeJson() {
  }

  static ObjectNode write(RelDataType type) {
    ObjectNode json = Json.object();
    if (type.isStruct()) {
      json.set("fields", writeFields(type));
      json.put("nullable", type.isNullable());
      if (type.getStructKind() != StructKind.FULLY_QUALIFIED) {
        json.put("structKind", type.getStructKind().name());
      }
      return json;
    }
    SqlTypeName name = type.getSqlTypeName();
    json.put("type", name.name()).put("nullable", type.isNullable());
    if (type.getComponentType() != null) {
      json.set("component", write(type.getComponentType()));
    } else if (name == SqlTypeName.MEASURE) {
      json.set("component", write((RelDataType) ((List<?>) Reflect.field(type, "types")).get(0)));
    } else if (type.getKeyType() != null) {
      json.set("key", write(type.getKeyType()));
      json.set("value", write(type.getValueType()));
    }
    if (name.allowsPrec()) {
      json.put("precision", type.getPrecision());
    }
    if (name.allowsScale()) {
      json.put("scale", type.getScale());
    }
    if (type.getCharset() != null && !type.getCharset().equals(FACTORY.getDefaultCharset())) {
      json.put("charset", type.getCharset().name());
    }
    if (type instanceof IntervalSqlType && !read(json).equals(type)) {
      json.put("qualifier", type.getIntervalQualifier().toString());
    }
    return json;
  }

  static ArrayNode writeFields(RelDataType row) {
    return Json.array(row.getFieldList(),
        field -> write(field.getType()).put("name", field.getName()));
  }

  static RelDataType read(JsonNode json) {
    if (json.isArray()) {
      return struct(json, StructKind.FULLY_QUALIFIED, false);
    }
    if (json.isTextual()) {
      return FACTORY.createSqlType(Json.constant(json, SqlTypeName.class));
    }
    Json.get(json, "nullable");
    boolean nullable = Json.flag(json, "nullable", false);
    if (json.has("fields")) {
      return struct(json.get("fields"), json.has("structKind")
          ? Json.constant(json.get("structKind"), StructKind.class) : StructKind.FULLY_QUALIFIED,
          nullable);
    }
    SqlTypeName name = Json.constant(Json.get(json, "type"), SqlTypeName.class);
    RelDataType type = switch (name) {
      case ARRAY -> FACTORY.createArrayType(read(Json.get(json, "component")), -1);
      case MULTISET -> FACTORY.createMultisetType(read(Json.get(json, "component")), -1);
      case MEASURE -> FACTORY.createMeasureType(read(Json.get(json, "component")));
      case MAP -> FACTORY.createMapType(read(Json.get(json, "key")), read(Json.get(json, "value")));
      case UNKNOWN -> FACTORY.createUnknownType();
      default -> SqlTypeName.INTERVAL_TYPES.contains(name)
          ? FACTORY.createSqlIntervalType(qualifier(name, json)) : basic(name, json);
    };
    return type.isNullable() == nullable ? type : FACTORY.createTypeWithNullability(type, nullable);
  }

  /** The factory's own way to a nullable struct would make its fields nullable too. */
  private static RelDataType struct(JsonNode json, StructKind kind, boolean nullable) {
    List<RelDataTypeField> fields = new ArrayList<>();
    for (JsonNode field : json) {
      fields.add(new RelDataTypeFieldImpl(Json.string(field, "name"), fields.size(), read(field)));
    }
    // Rules compare row types by identity, so this must be the object that the factory gives them.
    return nullable
        ? (RelDataType) Reflect.call(CANONIZE, FACTORY, new RelRecordType(kind, fields, true))
        : FACTORY.builder().kind(kind).addAll(fields).build();
  }

  private static RelDataType basic(SqlTypeName name, JsonNode json) {
    int precision = json.has("precision") ? Json.integer(json.get("precision")) : UNSPECIFIED;
    RelDataType type = precision == UNSPECIFIED || !name.allowsPrec() ? FACTORY.createSqlType(name)
        : json.has("scale") && name.allowsScale()
            ? FACTORY.createSqlType(name, precision, Json.integer(json.get("scale")))
            : FACTORY.createSqlType(name, precision);
    return json.has("charset")
        ? FACTORY.createTypeWithCharsetAndCollation(
            type, Charset.forName(Json.string(json, "charset")), type.getCollation())
        : type;
  }

  private static SqlIntervalQualifier qualifier(SqlTypeName name, JsonNode json) {
    if (!json.has("qualifier")) {
      return new SqlIntervalQualifier(
          name.getStartUnit(),
          unlessDefault(json, "precision", SqlTypeName.DEFAULT_INTERVAL_START_PRECISION),
          name.getEndUnit(),
          unlessDefault(json, "scale", SqlTypeName.DEFAULT_INTERVAL_FRACTIONAL_SECOND_PRECISION),
          SqlParserPos.ZERO);
    }
    Matcher parts = QUALIFIER.matcher(Json.string(json, "qualifier"));
    if (!parts.matches()) {
      throw new BadRequest("bad interval qualifier " + json.get("qualifier"));
    }
    return new SqlIntervalQualifier(TimeUnit.valueOf(parts.group(1)), digits(parts.group(2)),
        parts.group(4) == null ? null : TimeUnit.valueOf(parts.group(4)),
        digits(parts.group(3) != null ? parts.group(3) : parts.group(5)), SqlParserPos.ZERO);
  }

  private static int unlessDefault(JsonNode json, String key, int usual) {
    int value = json.path(key).asInt(usual);
    return value == usual ? UNSPECIFIED : value;
  }

  private static int digits(String text) {
    return text == null ? UNSPECIFIED : Integer.parseInt(text);
  }
}
