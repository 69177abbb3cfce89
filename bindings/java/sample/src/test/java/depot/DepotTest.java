package depot;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import hepegg.Audit;
import hepegg.Export;
import hepegg.RuleCheck;
import hepegg.Verdict;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.calcite.adapter.enumerable.EnumerableConvention;
import org.apache.calcite.plan.RelOptPlanner;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.plan.hep.HepMatchOrder;
import org.apache.calcite.plan.hep.HepPlanner;
import org.apache.calcite.plan.hep.HepProgram;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.rules.CoreRules;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.tools.RelBuilder;
import org.junit.jupiter.api.Test;

/** These pass because hepegg finds just the faults that the rules were given. */
class DepotTest {
  private static final List<String> WRONG = List.of("CountRows", "FilterRightInput", "SumFromZero");

  @Test void generatedPlansRefuteTheWrongRulesAlone() {
    List<Verdict> verdicts = Stream.of(DepotRules.TO_DEPOT_FILTER, DepotRules.MERGE_FILTERS,
            DepotRules.CHEAP_TERMS_FIRST, DepotRules.FILTER_BRANCHES, DepotRules.COUNT_ROWS,
            DepotRules.FILTER_RIGHT_INPUT, DepotRules.SUM_FROM_ZERO, DepotRules.NARROW_INPUT_RIGHT)
        .map(rule -> RuleCheck.of(rule).firings(30).verdict())
        .toList();
    assertEquals(WRONG, faults(verdicts), verdicts.toString());
  }

  @Test void recordedFiringsShowTheWrongRulesAndTheLoop() {
    Audit audit = new Audit();
    Depot.QUERIES.forEach(sql -> audit.watch(Depot.planner(sql)).findBestExp());
    List<Verdict> verdicts = audit.verdicts();
    assertEquals(Stream.concat(WRONG.stream(), Stream.of("NarrowInputRight")).toList(),
        faults(verdicts), verdicts.toString());
  }

  @Test void closingAnAuditShowsTheWitness() {
    Audit audit = new Audit();
    audit.watch(Depot.planner("SELECT COUNT(tier) FROM client")).findBestExp();
    String message = assertThrows(AssertionError.class, audit::close).getMessage();
    assertTrue(message.contains("CountRows") && message.contains("INSERT INTO"), message);
  }

  @Test void anEndlessPlannerIsStopped() {
    HepPlanner planner = new Audit().budget(20).watch(new HepPlanner(
        HepProgram.builder().addRuleInstance(DepotRules.NARROW_INPUT_RIGHT).build()));
    planner.setRoot(Depot.convert("SELECT * FROM client JOIN parcel USING (id)"));
    assertEquals("the planner loops under NarrowInputRight\n",
        assertThrows(AssertionError.class, planner::findBestExp).getMessage());
  }

  @Test void volcanoPlannerIsAuditedToo() {
    RelNode plan = Depot.convert("SELECT COUNT(x) FROM (VALUES 1, NULL) t (x) ORDER BY 1 LIMIT 1");
    Audit audit = new Audit();
    RelOptPlanner planner = audit.watch(plan.getCluster().getPlanner());
    RelOptUtil.registerDefaultRules(planner, false, false);
    planner.addRule(DepotRules.COUNT_ROWS);
    planner.setRoot(
        planner.changeTraits(plan, plan.getTraitSet().replace(EnumerableConvention.INSTANCE)));
    planner.findBestExp();
    List<Verdict> verdicts = audit.verdicts();
    assertEquals(List.of("CountRows"), faults(verdicts), verdicts.toString());
  }

  @Test void aProgramIsExportedWithItsOwnRulesAndVariants() throws IOException {
    HepProgram inner = HepProgram.builder().addMatchOrder(HepMatchOrder.BOTTOM_UP)
        .addRuleInstance(CoreRules.FILTER_MERGE.config.withDescription("Plain")
            .withRelBuilderFactory(RelBuilder.proto(RelBuilder.Config.DEFAULT.withSimplify(false)))
            .toRule())
        .addRuleInstance(CoreRules.FILTER_PROJECT_TRANSPOSE.config.withCopyFilter(false).toRule())
        .addRuleInstance(CoreRules.AGGREGATE_REDUCE_FUNCTIONS.config
            .withFunctionsToReduce(List.of(SqlKind.AVG)).toRule()).build();
    HepProgram outer = HepProgram.builder().addSubprogram(inner).addGroupBegin()
        .addRuleInstance(DepotRules.MERGE_FILTERS).addRuleInstance(CoreRules.PROJECT_MERGE)
        .addGroupEnd().build();
    assertEquals("""
        operator DepotFilter is filter
        variant Plain of FILTER_MERGE "Plain" simplify false
        variant FilterProjectTransposeRule of FILTER_PROJECT_TRANSPOSE copy_filter false
        variant AggregateReduceFunctionsRule of AGGREGATE_REDUCE_FUNCTIONS functions AVG
        extern MergeFilters java depot.DepotRules.MERGE_FILTERS class Rule: \
        (DepotFilter (DepotFilter))
        decorrelate
        stage {
          subprogram {
            order bottom_up
            rule Plain
            rule FilterProjectTransposeRule
            rule AggregateReduceFunctionsRule
          }
          group {
            rule MergeFilters
            rule PROJECT_MERGE
          }
        }
        trim
        """, new Export().decorrelate().stage(outer).trim().program());
    new Export().stage(Depot.PROGRAM).plan(Depot.convert(Depot.QUERIES.get(0)))
        .writeTo(Path.of("target/export"));
  }

  /** The rules that are wrong, loop or got no verdict. */
  private static List<String> faults(List<Verdict> verdicts) {
    return verdicts.stream().filter(it -> it.isWrong() || it.isUnchecked()).map(Verdict::rule)
        .toList();
  }
}
