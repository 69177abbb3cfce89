package hepegg.driver;

import hepegg.driver.base.BadRequest;
import hepegg.driver.declared.DeclaredPlans;
import hepegg.driver.declared.Operator;
import hepegg.driver.program.Program;
import hepegg.driver.run.Clusters;
import hepegg.driver.schema.Catalog;
import hepegg.driver.sql.SqlPlans;
import java.io.IOException;
import java.util.Map;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.externalize.RelJsonReader;

/** Builds the plan of a request, afresh and in a new cluster each time. */
final class PlanSource {
  private PlanSource() {
  }

  static RelNode build(Request request, Program program) {
    String text = request.plan();
    Map<String, Operator> operators = program.declarations().operators();
    Catalog catalog = Catalog.of(request.schema());
    boolean collation = request.flag("collation_trait", catalog.hasCollation());
    RelOptCluster cluster = Clusters.create(collation || !operators.isEmpty(), collation);
    if (text.stripLeading().startsWith("{")) {
      try {
        return Clusters.reset(new RelJsonReader(cluster, catalog.reader(), null).read(text));
      } catch (IOException | RuntimeException e) {
        throw new BadRequest("RelJsonReader: " + BadRequest.describe(e));
      }
    }
    return Clusters.reset(DeclaredPlans.isDeclaredPlan(text, operators)
        ? DeclaredPlans.read(text, operators, cluster)
        : SqlPlans.convert(text, catalog, cluster));
  }
}
