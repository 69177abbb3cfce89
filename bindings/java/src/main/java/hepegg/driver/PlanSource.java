package hepegg.driver;

import com.fasterxml.jackson.databind.JsonNode;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import hepegg.driver.declared.DeclaredPlans;
import hepegg.driver.declared.Operator;
import hepegg.driver.json.PlanReader;
import hepegg.driver.json.PlanWriter;
import hepegg.driver.program.Declarations;
import hepegg.driver.program.Program;
import hepegg.driver.run.Clusters;
import hepegg.driver.run.Volcano;
import hepegg.driver.schema.Catalog;
import hepegg.driver.sql.SqlPlans;
import java.io.IOException;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.externalize.RelJsonReader;

/** Builds the plan of a request, afresh and in a new cluster each time. */
final class PlanSource {
  private static final Pattern CONVERSION =
      Pattern.compile("(?i)ENUMERABLE_\\w+_RULE|FROM_NONE_RULE");

  private final Request request;
  private final Map<String, Operator> operators;
  private final Declarations declarations;
  private final Catalog catalog;

  PlanSource(Request request, Program program) {
    this.request = request;
    this.declarations = program.declarations();
    this.operators = declarations.operators();
    this.catalog = Catalog.of(request.schema());
  }

  RelNode build() {
    String text = request.plan();
    if (text.isBlank()) {
      throw new BadRequest("the plan is empty");
    }
    if (text.stripLeading().startsWith("{")) {
      return request.wants("stock_reader") ? readStock(text) : read(Json.parse("the plan", text));
    }
    if (DeclaredPlans.isDeclaredPlan(text, operators)) {
      return DeclaredPlans.read(text, operators, cluster());
    }
    if (text.matches("(?s)\\s*(Logical\\w+|MultiJoin)\\(.*")) {
      throw new BadRequest("Calcite cannot read plan text: give SQL or plan JSON");
    }
    return Clusters.reset(SqlPlans.convert(text, catalog, cluster(), declarations.builder()));
  }

  /** Makes copies that share no object with the plan; through JSON, which is quick, if it can. */
  Supplier<RelNode> copies(RelNode plan) {
    try {
      JsonNode json = Json.parse("the plan", PlanWriter.write(plan).toString());
      return () -> read(json);
    } catch (BadRequest noJsonForm) {
      return this::build;
    }
  }

  private RelNode read(JsonNode json) {
    return Clusters.reset(
        new PlanReader(catalog, operators, declarations::ownOperator, cluster()).read(json));
  }

  private RelNode readStock(String text) {
    try {
      return Clusters.reset(new RelJsonReader(cluster(), catalog.reader(), null).read(text));
    } catch (IOException | RuntimeException | AssertionError e) {
      throw new BadRequest("RelJsonReader: " + BadRequest.describe(e));
    }
  }

  private RelOptCluster cluster() {
    if (request.wants("volcano")) {
      return Volcano.cluster(request.budget());
    }
    boolean collation = request.flag("collation_trait", catalog.hasCollation());
    boolean converts = CONVERSION.matcher(request.program()).find() || declarations.hasOwnRules();
    return Clusters.create(collation || converts || !operators.isEmpty(), collation);
  }
}
