package hepegg.driver.json;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import hepegg.driver.base.Reflect;
import java.util.List;
import java.util.function.Function;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexCorrelVariable;
import org.apache.calcite.rex.RexDynamicParam;
import org.apache.calcite.rex.RexFieldAccess;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexLocalRef;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexOver;
import org.apache.calcite.rex.RexSlot;
import org.apache.calcite.rex.RexSubQuery;
import org.apache.calcite.rex.RexVariable;

/** Writes the expressions of one operator, whose input references stand for {@code columns}. */
record ExpressionWriter(List<RelDataType> columns, Function<RelNode, String> subPlanId,
    List<RexCall> ownCalls) {
  JsonNode write(RexNode node) {
    ObjectNode json = Json.object();
    if (node == null) {
      return Json.NODES.nullNode();
    } else if (node instanceof RexLiteral literal) {
      return LiteralJson.write(literal);
    } else if (node instanceof RexCall call) {
      return call(call);
    } else if (node instanceof RexFieldAccess access) {
      return json.put("field", access.getField().getName())
          .set("expr", write(access.getReferenceExpr()));
    } else if (node.getClass() == RexInputRef.class) {
      int index = ((RexInputRef) node).getIndex();
      json.put("input", index).put("name", "$" + index);
      return index < columns.size() && columns.get(index).equals(node.getType())
          ? json : json.set("refType", TypeJson.write(node.getType()));
    } else if (node instanceof RexLocalRef local) {
      json.put("input", local.getIndex()).put("name", local.getName());
    } else if (node instanceof RexCorrelVariable variable) {
      json.put("correl", variable.getName());
    } else if (node instanceof RexDynamicParam parameter) {
      json.put("dynamicParam", parameter.getIndex());
    } else {
      return sinceOldestVersion(node);
    }
    return json.set("type", TypeJson.write(node.getType()));
  }

  ArrayNode writeAll(List<? extends RexNode> nodes) {
    return Json.array(nodes, this::write);
  }

  private ObjectNode call(RexCall call) {
    ObjectNode json = Json.object();
    json.set("op", OperatorJson.write(call.getOperator()));
    json.set("operands", writeAll(call.getOperands()));
    json.set("type", TypeJson.write(call.getType()));
    if (call instanceof RexSubQuery query) {
      json.put("rel", subPlanId.apply(query.rel));
    } else if (call instanceof RexOver over) {
      WindowJson.writeOver(over, json, this);
    } else if (OperatorJson.isOwn(call.getOperator())) {
      json.put("deterministic", call.getOperator().isDeterministic());
      ownCalls.add(call);
    }
    return json;
  }

  /** Classes that Calcite 1.35 lacks, which the source therefore cannot name. */
  private ObjectNode sinceOldestVersion(RexNode node) {
    ObjectNode json = Json.object();
    switch (node.getClass().getSimpleName()) {
      case "RexLambda" -> {
        json.put("op", "lambda").set("parameters",
            Json.array((List<?>) Reflect.field(node, "parameters"), ref -> write((RexNode) ref)));
        return json.set("expression", write((RexNode) Reflect.field(node, "expression")));
      }
      case "RexLambdaRef" -> json.put("index", ((RexSlot) node).getIndex());
      case "RexNodeAndFieldIndex" -> json.put("node", (Integer) Reflect.field(node, "nodeIndex"))
          .put("index", (Integer) Reflect.field(node, "fieldIndex"));
      default -> throw new BadRequest("plan JSON has no form for the expression " + node);
    }
    return json.put("name", ((RexVariable) node).getName())
        .set("type", TypeJson.write(node.getType()));
  }
}
