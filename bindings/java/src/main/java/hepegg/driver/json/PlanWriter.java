package hepegg.driver.json;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import hepegg.driver.base.Reflect;
import hepegg.driver.declared.DeclaredRel;
import hepegg.driver.own.Kinds;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.calcite.adapter.enumerable.EnumerableLimit;
import org.apache.calcite.plan.RelOptSamplingParameters;
import org.apache.calcite.rel.RelCollations;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Calc;
import org.apache.calcite.rel.core.Collect;
import org.apache.calcite.rel.core.Correlate;
import org.apache.calcite.rel.core.Exchange;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.core.Sample;
import org.apache.calcite.rel.core.SetOp;
import org.apache.calcite.rel.core.Snapshot;
import org.apache.calcite.rel.core.Sort;
import org.apache.calcite.rel.core.SortExchange;
import org.apache.calcite.rel.core.TableFunctionScan;
import org.apache.calcite.rel.core.Uncollect;
import org.apache.calcite.rel.core.Values;
import org.apache.calcite.rel.core.Window;
import org.apache.calcite.rel.logical.LogicalSort;
import org.apache.calcite.rel.rules.MultiJoin;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexProgram;

/** Writes plan JSON, as notes/plan-json.md specifies it. */
public final class PlanWriter {
  private final ArrayNode rels = Json.NODES.arrayNode();
  private final Map<RelNode, String> ids = new IdentityHashMap<>();
  private final List<RelNode> operators = new ArrayList<>();
  private final List<RexCall> ownCalls = new ArrayList<>();
  private final StandIns standIns;

  private PlanWriter(RelNode[] matched) {
    standIns = new StandIns(matched);
  }

  public static JsonNode write(RelNode plan) {
    return of(plan, new RelNode[0]).json();
  }

  /** Writes a plan. Where a set of VolcanoPlanner's holds a matched operator, that is written. */
  public static PlanWriter of(RelNode plan, RelNode[] matched) {
    PlanWriter writer = new PlanWriter(matched);
    writer.id(plan);
    return writer;
  }

  public JsonNode json() {
    return Json.object().set("rels", rels);
  }

  /** The operators that were written, those of sub-queries too. */
  public List<RelNode> operators() {
    return operators;
  }

  /** The kind of each class among them that is the engine's own, by its name. */
  public JsonNode ownClasses() {
    ObjectNode classes = Json.object();
    operators.stream().map(RelNode::getClass).filter(type -> !Kinds.isStock(type))
        .forEach(type -> Kinds.of(type).ifPresent(it -> classes.put(Kinds.name(type), it.word())));
    return classes;
  }

  /** The calls of functions that Calcite does not have. */
  public List<RexCall> ownCalls() {
    return ownCalls;
  }

  /** Writes the operator, after everything it refers to, unless it is written already. */
  private String id(RelNode given) {
    RelNode rel = standIns.operator(given);
    if (!ids.containsKey(rel)) {
      ids.put(rel, null);
      List<String> inputs = new ArrayList<>();
      for (RelNode input : rel.getInputs()) {
        inputs.add(id(input));
      }
      ObjectNode json = Json.object().putNull("id").put("relOp", rel.getRelTypeName());
      attributes(rel, json,
          new ExpressionWriter(Attributes.columnTypes(rel.getInputs()), this::id, ownCalls));
      if (!inputs.equals(List.of(String.valueOf(rels.size() - 1)))) {
        json.set("inputs", Json.strings(inputs));
      }
      ids.put(rel, String.valueOf(rels.size()));
      rels.add(json.put("id", ids.get(rel)));
      operators.add(rel);
    } else if (ids.get(rel) == null) {
      throw new BadRequest("the plan is its own input");
    }
    return ids.get(rel);
  }

  private static void attributes(RelNode rel, ObjectNode json, ExpressionWriter expressions) {
    Optional<Kinds.Kind> kind = Kinds.of(rel.getClass());
    if (rel instanceof DeclaredRel) {
      return;
    } else if (Kinds.isStock(rel.getClass())) {
      stockAttributes(rel.getRelTypeName(), rel, json, expressions);
      return;
    } else if (kind.isEmpty()) {
      json.set("rowType", TypeJson.write(rel.getRowType()));
    } else if (rel instanceof EnumerableLimit limit) {
      sort(LogicalSort.create(limit.getInput(), RelCollations.EMPTY, limit.offset, limit.fetch),
          json, expressions);
    } else if (kind.get() != Kinds.IDENTITY) {
      stockAttributes(kind.get().logical(), rel, json, expressions);
    }
    OwnAttributes.write(rel, kind.isPresent(), json);
  }

  private static void stockAttributes(String name, RelNode rel, ObjectNode json,
      ExpressionWriter expressions) {
    switch (name) {
      case "LogicalTableScan" -> json.set("table", Json.strings(rel.getTable().getQualifiedName()));
      case "LogicalValues" -> {
        json.set("type", TypeJson.writeFields(rel.getRowType()));
        json.set("tuples", Json.array(((Values) rel).tuples, expressions::writeAll));
      }
      case "LogicalFilter" -> {
        json.set("condition", expressions.write(((Filter) rel).getCondition()));
        Attributes.writeVariables(rel, json);
      }
      case "LogicalProject" -> {
        Attributes.writeVariables(rel, json);
        json.set("fields", Json.strings(rel.getRowType().getFieldNames()));
        json.set("exprs", expressions.writeAll(((Project) rel).getProjects()));
      }
      case "LogicalCalc" -> calc(((Calc) rel).getProgram(), json, expressions);
      case "LogicalJoin", "LogicalAsofJoin" -> join((Join) rel, json, expressions);
      case "LogicalCorrelate", "LogicalConditionalCorrelate" ->
          correlate((Correlate) rel, json, expressions);
      case "LogicalAggregate" -> AggregateJson.write((Aggregate) rel, json, expressions);
      case "LogicalSort" -> sort((Sort) rel, json, expressions);
      case "LogicalUnion", "LogicalIntersect", "LogicalMinus" -> json.put("all", ((SetOp) rel).all);
      case "LogicalWindow" -> WindowJson.write((Window) rel, json, expressions);
      case "MultiJoin" -> MultiJoinJson.write((MultiJoin) rel, json, expressions);
      case "HyperGraph" -> HyperGraphJson.write(rel, json, expressions);
      case "LogicalExchange", "LogicalSortExchange" -> {
        json.set("distribution", Attributes.writeDistribution(((Exchange) rel).distribution));
        if (rel instanceof SortExchange sort) {
          json.set("collation", Attributes.writeCollation(sort.getCollation()));
        }
      }
      case "LogicalTableFunctionScan" -> {
        json.set("invocation", expressions.write(((TableFunctionScan) rel).getCall()));
        json.set("rowType", TypeJson.write(rel.getRowType()));
      }
      case "LogicalSnapshot" -> json.set("period", expressions.write(((Snapshot) rel).getPeriod()));
      case "Sample" -> sample(((Sample) rel).getSamplingParameters(), json);
      case "Collect" -> {
        String field = ((Collect) rel).getFieldName();
        json.put("field", field).set("rowType", TypeJson.write(rel.getRowType()));
        json.putArray("extras").addArray().add("field").add(field);
      }
      case "Uncollect" -> {
        Attributes.writeFlag(json, "withOrdinality", ((Uncollect) rel).withOrdinality);
        List<?> aliases = (List<?>) Reflect.field(rel, "itemAliases");
        if (!aliases.isEmpty()) {
          json.set("itemAliases", Json.MAPPER.valueToTree(aliases));
        }
      }
      default -> throw new BadRequest("plan JSON has no form for " + rel.getRelTypeName());
    }
  }

  private static void calc(RexProgram program, ObjectNode json, ExpressionWriter expressions) {
    json.set("exprs", expressions.writeAll(program.getExprList()));
    json.set("projects", expressions.writeAll(program.getProjectList()));
    json.set("condition", expressions.write(program.getCondition()));
    json.set("inputRowType", TypeJson.write(program.getInputRowType()));
    json.set("outputRowType", TypeJson.write(program.getOutputRowType()));
  }

  private static void join(Join join, ObjectNode json, ExpressionWriter expressions) {
    json.set("condition", expressions.write(join.getCondition()));
    json.put("joinType", join.getJoinType().lowerName);
    Attributes.writeVariables(join, json);
    Attributes.writeFlag(json, "semiJoinDone", join.isSemiJoinDone());
    Reflect.optionalField(join, "matchCondition")
        .ifPresent(match -> json.set("matchCondition", expressions.write((RexNode) match)));
  }

  private static void correlate(Correlate rel, ObjectNode json, ExpressionWriter expressions) {
    json.put("correlation", rel.getCorrelationId().getId())
        .put("joinType", rel.getJoinType().lowerName)
        .set("requiredColumns", Json.integers(rel.getRequiredColumns()));
    if (rel.getRelTypeName().contains("Conditional")) {
      json.set("condition", expressions.write((RexNode) Reflect.field(rel, "condition")));
    }
  }

  private static void sort(Sort sort, ObjectNode json, ExpressionWriter expressions) {
    json.set("collation", Attributes.writeCollation(sort.getCollation()));
    if (sort.offset != null) {
      json.set("offset", expressions.write(sort.offset));
    }
    if (sort.fetch != null) {
      json.set("fetch", expressions.write(sort.fetch));
    }
  }

  private static void sample(RelOptSamplingParameters sampling, ObjectNode json) {
    json.put("mode", sampling.isBernoulli() ? "bernoulli" : "system")
        .put("rate", (BigDecimal) Reflect.field(sampling, "sampleRate"))
        .set("repeatableSeed", sampling.isRepeatable()
            ? Json.NODES.numberNode(sampling.getRepeatableSeed()) : Json.NODES.textNode("-"));
  }
}
