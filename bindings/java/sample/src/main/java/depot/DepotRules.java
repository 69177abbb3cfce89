package depot;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.RelOptRuleCall;
import org.apache.calcite.plan.RelOptRuleOperand;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.AggregateCall;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.core.Union;
import org.apache.calcite.rel.logical.LogicalFilter;
import org.apache.calcite.rel.rules.JoinCommuteRule;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.SqlAggFunction;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;

/** The engine's rules. Four are right, three are wrong, and one loops. */
@SuppressWarnings("deprecation")
public final class DepotRules {
  public static final RelOptRule TO_DEPOT_FILTER =
      new Rule("ToDepotFilter", on(LogicalFilter.class), DepotRules::toDepotFilter);
  public static final RelOptRule MERGE_FILTERS = new Rule("MergeFilters",
      RelOptRule.operand(DepotFilter.class, on(DepotFilter.class)), DepotRules::mergeFilters);
  public static final RelOptRule CHEAP_TERMS_FIRST =
      new Rule("CheapTermsFirst", on(DepotFilter.class), DepotRules::cheapTermsFirst);
  public static final RelOptRule FILTER_BRANCHES = new Rule("FilterBranches",
      RelOptRule.operand(Filter.class, on(Union.class)), DepotRules::filterBranches);

  /** Wrong: COUNT(x) leaves out NULLs, and COUNT(*) does not. */
  public static final RelOptRule COUNT_ROWS =
      new Rule("CountRows", on(Aggregate.class), DepotRules::countRows);
  /** Wrong: a left join pads the rows whose partners the filter took. */
  public static final RelOptRule FILTER_RIGHT_INPUT = new Rule("FilterRightInput",
      RelOptRule.operand(Filter.class, on(Join.class)), DepotRules::filterRightInput);
  /** Wrong: the SUM of no rows is NULL, and not 0. */
  public static final RelOptRule SUM_FROM_ZERO =
      new Rule("SumFromZero", on(Aggregate.class), DepotRules::sumFromZero);

  /** Loops: inputs of one width swap for ever. */
  public static final RelOptRule NARROW_INPUT_RIGHT =
      new Rule("NarrowInputRight", on(Join.class), DepotRules::narrowInputRight);

  private DepotRules() {
  }

  private static RelOptRuleOperand on(Class<? extends RelNode> type) {
    return RelOptRule.operand(type, RelOptRule.any());
  }

  private static RelNode toDepotFilter(RelOptRuleCall call) {
    Filter filter = call.rel(0);
    return !isPlain(filter) ? null : new DepotFilter(
        filter.getCluster(), filter.getTraitSet(), filter.getInput(), filter.getCondition());
  }

  private static RelNode mergeFilters(RelOptRuleCall call) {
    Filter top = call.rel(0);
    Filter bottom = call.rel(1);
    return !isPlain(top) || !isPlain(bottom) ? null
        : filter(top, bottom.getInput(), List.of(bottom.getCondition(), top.getCondition()));
  }

  private static RelNode cheapTermsFirst(RelOptRuleCall call) {
    Filter filter = call.rel(0);
    List<RexNode> terms = RelOptUtil.conjunctions(filter.getCondition());
    List<RexNode> sorted = terms.stream().sorted(Comparator.comparing(term ->
        RexUtil.findOperatorCall(Depot.POSTAGE, term) != null ? 1000 : term.nodeCount())).toList();
    return !isPlain(filter) || sorted.equals(terms)
        ? null : filter(filter, filter.getInput(), sorted);
  }

  private static RelNode filterBranches(RelOptRuleCall call) {
    Filter filter = call.rel(0);
    Union union = call.rel(1);
    List<RelNode> branches = new ArrayList<>();
    for (RelNode branch : union.getInputs()) {
      if (!isPlain(filter) || !RelOptUtil.areRowTypesEqual(
          branch.getRowType(), union.getRowType(), false)) {
        return null;
      }
      branches.add(filter(filter, branch, List.of(filter.getCondition())));
    }
    return union.copy(union.getTraitSet(), branches);
  }

  private static RelNode countRows(RelOptRuleCall call) {
    return replaceCalls(call, it -> it.getAggregation().kind != SqlKind.COUNT || it.isDistinct()
        ? it : it.withArgList(List.of()));
  }

  private static RelNode filterRightInput(RelOptRuleCall call) {
    Filter filter = call.rel(0);
    Join join = call.rel(1);
    int left = join.getLeft().getRowType().getFieldCount();
    if (!isPlain(filter) || RelOptUtil.InputFinder.bits(filter.getCondition()).nextSetBit(0) < left
        || !List.of(JoinRelType.INNER, JoinRelType.LEFT).contains(join.getJoinType())) {
      return null;
    }
    List<RexNode> shifted = RexUtil.fixUp(join.getCluster().getRexBuilder(),
        List.of(RexUtil.shift(filter.getCondition(), -left)),
        RelOptUtil.getFieldTypeList(join.getRight().getRowType()));
    return join.copy(
        join.getTraitSet(), List.of(join.getLeft(), filter(filter, join.getRight(), shifted)));
  }

  private static RelNode sumFromZero(RelOptRuleCall call) {
    Aggregate aggregate = call.rel(0);
    List<RelDataType> types =
        RelOptUtil.getFieldTypeList(aggregate.getInput().getRowType());
    SqlAggFunction sum0 = SqlStdOperatorTable.SUM0;
    return replaceCalls(call, it -> it.getAggregation().kind != SqlKind.SUM || it.hasFilter()
        || types.get(it.getArgList().get(0)).isNullable() ? it
        : AggregateCall.create(sum0, it.isDistinct(), false, false, it.rexList, it.getArgList(),
            -1, it.distinctKeys, it.collation,
            aggregate.getCluster().getTypeFactory().createTypeWithNullability(it.type, false),
            it.name));
  }

  private static RelNode narrowInputRight(RelOptRuleCall call) {
    Join join = call.rel(0);
    boolean isLeftNarrower = join.getLeft().getRowType().getFieldCount()
        <= join.getRight().getRowType().getFieldCount();
    return isLeftNarrower && join.getJoinType() == JoinRelType.INNER
        && !RexUtil.SubQueryFinder.containsSubQuery(join)
        ? JoinCommuteRule.swap(join, false, call.builder()) : null;
  }

  private static RelNode replaceCalls(RelOptRuleCall call,
      Function<AggregateCall, AggregateCall> replace) {
    Aggregate old = call.rel(0);
    List<AggregateCall> calls = old.getAggCallList().stream().map(replace).toList();
    return calls.equals(old.getAggCallList()) ? null : call.builder()
        .push(old.copy(
            old.getTraitSet(), old.getInput(), old.getGroupSet(), old.getGroupSets(), calls))
        .convert(old.getRowType(), false).build();
  }

  /** Whether its condition may be moved and copied. */
  private static boolean isPlain(Filter filter) {
    return RexUtil.isDeterministic(filter.getCondition())
        && !RexUtil.SubQueryFinder.containsSubQuery(filter);
  }

  private static RelNode filter(Filter like, RelNode input, List<RexNode> terms) {
    return like.copy(like.getTraitSet(), input,
        RexUtil.composeConjunction(like.getCluster().getRexBuilder(), terms));
  }

  /** A rule that offers what a function gives, unless that is null. */
  private static final class Rule extends RelOptRule {
    private final Function<RelOptRuleCall, RelNode> rewrite;

    Rule(String name, RelOptRuleOperand operand, Function<RelOptRuleCall, RelNode> rewrite) {
      super(operand, name);
      this.rewrite = rewrite;
    }

    @Override public void onMatch(RelOptRuleCall call) {
      RelNode result = rewrite.apply(call);
      if (result != null) {
        call.transformTo(result);
      }
    }
  }
}
