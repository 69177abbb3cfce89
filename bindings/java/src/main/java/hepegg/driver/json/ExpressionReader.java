package hepegg.driver.json;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.ImmutableList;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import hepegg.driver.base.Reflect;
import hepegg.driver.own.OwnClasses;
import hepegg.driver.schema.Catalog;
import hepegg.driver.schema.DeclaredFunction;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.CorrelationId;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexLocalRef;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexSubQuery;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.SqlOperator;

/** Reads the expressions of one operator, exactly as written: nothing is simplified. */
record ExpressionReader(List<RelDataType> columns, RexBuilder builder, Catalog catalog,
    Function<JsonNode, RelNode> subPlan) {
  RexNode read(JsonNode json) {
    if (json.has("op")) {
      return json.has("parameters")
          ? create("RexLambda", readAll(json.get("parameters")), read(json, "expression"))
          : call(json);
    } else if (json.has("literal")) {
      return LiteralJson.read(json);
    } else if (json.has("input")) {
      return reference(json);
    } else if (json.has("field")) {
      return builder.makeFieldAccess(read(json, "expr"), Json.string(json, "field"), true);
    } else if (json.has("correl")) {
      return builder.makeCorrel(type(json),
          Attributes.correlation(new CorrelationId(Json.string(json, "correl")).getId()));
    } else if (json.has("dynamicParam")) {
      return builder.makeDynamicParam(type(json), Json.integer(json.get("dynamicParam")));
    } else if (json.has("node")) {
      return create("RexNodeAndFieldIndex", Json.integer(json.get("node")),
          Json.integer(Json.get(json, "index")), Json.string(json, "name"), type(json));
    } else if (json.has("index")) {
      return create("RexLambdaRef",
          Json.integer(json.get("index")), Json.string(json, "name"), type(json));
    }
    throw new BadRequest("expected an expression, found " + json);
  }

  RexNode read(JsonNode owner, String key) {
    return read(Json.get(owner, key));
  }

  /** Gives null for an expression that is absent or null. */
  RexNode readOptional(JsonNode json) {
    return json.isNull() || json.isMissingNode() ? null : read(json);
  }

  List<RexNode> readAll(JsonNode array) {
    return Json.list(array, this::read);
  }

  /** The same reader, with more columns after the inputs'. */
  ExpressionReader withColumns(List<RelDataType> more) {
    return new ExpressionReader(
        Stream.concat(columns.stream(), more.stream()).toList(), builder, catalog, subPlan);
  }

  static RelDataType type(JsonNode json) {
    return TypeJson.read(Json.get(json, "type"));
  }

  private RexNode reference(JsonNode json) {
    int index = Json.integer(json.get("input"));
    if (json.has("type")) {
      return new RexLocalRef(index, type(json));
    } else if (json.has("refType")) {
      return new RexInputRef(index, TypeJson.read(json.get("refType")));
    } else if (index < 0 || index >= columns.size()) {
      throw new BadRequest("$" + index + " is outside the " + columns.size() + " input columns");
    }
    return new RexInputRef(index, columns.get(index));
  }

  private RexNode call(JsonNode json) {
    ImmutableList<RexNode> operands = ImmutableList.copyOf(readAll(json.path("operands")));
    if (json.has("window")) {
      return WindowJson.readOver(json, operands, this);
    }
    SqlOperator operator = operator(json, operands);
    if (json.has("rel")) {
      return Reflect.create(
          RexSubQuery.class, type(json), operator, operands, subPlan.apply(json.get("rel")));
    }
    return builder.makeCall(
        json.has("type") ? type(json) : builder.deriveReturnType(operator, operands),
        operator, operands);
  }

  private SqlOperator operator(JsonNode call, List<RexNode> operands) {
    JsonNode json = call.get("op");
    String name = Json.string(json, "name");
    Optional<SqlOperator> declared =
        Stream.concat(OwnClasses.function(name).stream(), catalog.functions().stream())
        .filter(function -> function.getName().equalsIgnoreCase(name)
            && function.getOperandCountRange().isValidCount(operands.size()))
        .findFirst();
    if (call.has("deterministic")) {
      // Inside a measure, an aggregate function is called as a scalar one.
      return declared.or(() -> OperatorJson.aggregateNamed(name))
          .orElseGet(() -> new DeclaredFunction(
              name, RexUtil.types(operands), type(call), Json.flag(call, "deterministic", true)));
    }
    return OperatorJson.find(json).or(() -> declared)
        .orElseThrow(() -> new BadRequest("unknown operator " + json));
  }

  private static RexNode create(String className, Object... arguments) {
    return (RexNode) Reflect.create(Reflect.calciteClass("rex." + className), arguments);
  }
}
