package hepegg.driver.json;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.ImmutableList;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import hepegg.driver.base.Reflect;
import java.util.List;
import org.apache.calcite.plan.Convention;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.plan.RelOptSamplingParameters;
import org.apache.calcite.plan.RelOptTable;
import org.apache.calcite.rel.RelCollation;
import org.apache.calcite.rel.RelDistribution;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Collect;
import org.apache.calcite.rel.core.CorrelationId;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.core.Sample;
import org.apache.calcite.rel.core.Uncollect;
import org.apache.calcite.rel.logical.LogicalCalc;
import org.apache.calcite.rel.logical.LogicalCorrelate;
import org.apache.calcite.rel.logical.LogicalExchange;
import org.apache.calcite.rel.logical.LogicalFilter;
import org.apache.calcite.rel.logical.LogicalIntersect;
import org.apache.calcite.rel.logical.LogicalJoin;
import org.apache.calcite.rel.logical.LogicalMinus;
import org.apache.calcite.rel.logical.LogicalProject;
import org.apache.calcite.rel.logical.LogicalSnapshot;
import org.apache.calcite.rel.logical.LogicalSort;
import org.apache.calcite.rel.logical.LogicalSortExchange;
import org.apache.calcite.rel.logical.LogicalTableFunctionScan;
import org.apache.calcite.rel.logical.LogicalTableScan;
import org.apache.calcite.rel.logical.LogicalUnion;
import org.apache.calcite.rel.logical.LogicalValues;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexLocalRef;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexProgram;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.util.ImmutableBitSet;

/** Builds one of Calcite's operators from its JSON, with no RelBuilder in between. */
record StockOperator(JsonNode json, List<RelNode> inputs, ExpressionReader expressions,
    RelOptCluster cluster) {
  RelNode build(String name) {
    return switch (name) {
      case "LogicalTableScan" -> scan();
      case "LogicalValues" -> values();
      case "LogicalFilter" ->
          LogicalFilter.create(input(), expression("condition"), Attributes.readVariables(json));
      case "LogicalProject" -> project();
      case "LogicalCalc" -> calc();
      case "LogicalJoin" -> LogicalJoin.create(side(0), side(1), List.of(), expression("condition"),
          Attributes.readVariables(json), joinType(), flag("semiJoinDone"), ImmutableList.of());
      case "LogicalAsofJoin" -> createByName(name, side(0), side(1), List.of(),
          expression("condition"), expression("matchCondition"), joinType(), ImmutableList.of());
      case "LogicalCorrelate" -> LogicalCorrelate.create(
          side(0), side(1), List.of(), correlation(), requiredColumns(), joinType());
      case "LogicalConditionalCorrelate" -> createByName(name, side(0), side(1), List.of(),
          correlation(), requiredColumns(), joinType(), expression("condition"));
      case "LogicalAggregate" -> AggregateJson.read(json, input(), expressions);
      case "LogicalSort" -> LogicalSort.create(input(), collation(),
          expressions.readOptional(json.path("offset")),
          expressions.readOptional(json.path("fetch")));
      case "LogicalUnion" -> LogicalUnion.create(several(), flag("all"));
      case "LogicalIntersect" -> LogicalIntersect.create(several(), flag("all"));
      case "LogicalMinus" -> LogicalMinus.create(several(), flag("all"));
      case "LogicalWindow" -> WindowJson.read(json, input(), expressions);
      case "MultiJoin" -> MultiJoinJson.read(json, several(), expressions);
      case "HyperGraph" -> HyperGraphJson.read(json, several(), expressions);
      case "LogicalExchange" -> LogicalExchange.create(input(), distribution());
      case "LogicalSortExchange" ->
          LogicalSortExchange.create(input(), distribution(), collation());
      case "LogicalTableFunctionScan" -> LogicalTableFunctionScan.create(
          cluster, inputs, expression("invocation"), null, type("rowType"), null);
      case "LogicalSnapshot" -> LogicalSnapshot.create(input(), expression("period"));
      case "Sample" -> sample();
      case "Collect" -> json.has("rowType") ? Collect.create(input(), type("rowType"))
          : Collect.create(input(), SqlKind.MULTISET_QUERY_CONSTRUCTOR, Json.string(json, "field"));
      case "Uncollect" -> Uncollect.create(cluster.traitSetOf(Convention.NONE), input(),
          flag("withOrdinality"), Json.list(json.path("itemAliases"), Json::string));
      default -> throw new BadRequest("the driver has no operator class " + name);
    };
  }

  private RelNode scan() {
    List<String> name = Json.list(Json.get(json, "table"), Json::string);
    RelOptTable table = expressions.catalog().reader().getTable(name);
    if (table == null) {
      throw new BadRequest("the schema has no table " + name);
    }
    return LogicalTableScan.create(cluster, table, List.of());
  }

  private RelNode values() {
    RelDataType row = type("type");
    return LogicalValues.create(cluster, row,
        ImmutableList.copyOf(Json.list(Json.get(json, "tuples"), tuple -> {
          if (tuple.size() != row.getFieldCount()) {
            throw new BadRequest("a tuple needs " + row.getFieldCount() + " values");
          }
          return ImmutableList.copyOf(Json.list(tuple, LiteralJson::read));
        })));
  }

  private RelNode project() {
    List<RexNode> projects = expressions.readAll(Json.get(json, "exprs"));
    List<String> names = Json.list(Json.get(json, "fields"), Json::string);
    if (names.size() != projects.size()) {
      throw new BadRequest("\"fields\" and \"exprs\" differ in length");
    }
    return LogicalProject.create(input(), List.of(), projects,
        cluster.getTypeFactory().createStructType(RexUtil.types(projects), names),
        Attributes.readVariables(json));
  }

  private RelNode calc() {
    return LogicalCalc.create(input(), new RexProgram(
        json.has("inputRowType") ? type("inputRowType") : input().getRowType(),
        expressions.readAll(Json.get(json, "exprs")),
        Json.list(Json.get(json, "projects"), this::local),
        json.hasNonNull("condition") ? local(json.get("condition")) : null,
        type("outputRowType")));
  }

  private RexLocalRef local(JsonNode reference) {
    return new RexLocalRef(
        Json.integer(Json.get(reference, "input")), ExpressionReader.type(reference));
  }

  private RelNode sample() {
    JsonNode seed = json.path("repeatableSeed");
    return new Sample(cluster, input(), Reflect.create(RelOptSamplingParameters.class,
        Json.string(json, "mode").equals("bernoulli"), LiteralJson.number(Json.get(json, "rate")),
        seed.isInt(), seed.asInt(0)));
  }

  /** For the classes that Calcite 1.35 lacks. */
  private static RelNode createByName(String name, Object... arguments) {
    return (RelNode) Reflect.call(
        Reflect.method(Reflect.calciteClass("rel.logical." + name), "create"), null, arguments);
  }

  private RelNode input() {
    return counted(inputs.size() == 1, "one input").get(0);
  }

  private RelNode side(int position) {
    return counted(inputs.size() == 2, "two inputs").get(position);
  }

  private List<RelNode> several() {
    return counted(!inputs.isEmpty(), "inputs");
  }

  private List<RelNode> counted(boolean right, String expected) {
    if (!right) {
      throw new BadRequest("the operator takes " + expected + ", and has " + inputs.size());
    }
    return inputs;
  }

  private RexNode expression(String key) {
    return expressions.read(json, key);
  }

  private RelDataType type(String key) {
    return TypeJson.read(Json.get(json, key));
  }

  private boolean flag(String key) {
    return Json.flag(json, key, false);
  }

  private JoinRelType joinType() {
    return Json.constant(Json.get(json, "joinType"), JoinRelType.class);
  }

  private CorrelationId correlation() {
    return Attributes.correlation(Json.integer(Json.get(json, "correlation")));
  }

  private ImmutableBitSet requiredColumns() {
    return Attributes.readColumns(Json.get(json, "requiredColumns"));
  }

  private RelCollation collation() {
    return Attributes.readCollation(json.path("collation"));
  }

  private RelDistribution distribution() {
    return Attributes.readDistribution(Json.get(json, "distribution"));
  }
}
