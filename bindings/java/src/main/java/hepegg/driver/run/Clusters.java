package hepegg.driver.run;

import com.google.common.collect.Sets;
import hepegg.driver.base.Reflect;
import hepegg.driver.schema.Types;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.calcite.DataContexts;
import org.apache.calcite.config.CalciteConnectionConfig;
import org.apache.calcite.config.CalciteConnectionProperty;
import org.apache.calcite.plan.Context;
import org.apache.calcite.plan.Contexts;
import org.apache.calcite.plan.ConventionTraitDef;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.plan.RelTraitDef;
import org.apache.calcite.plan.RelTraitSet;
import org.apache.calcite.plan.hep.HepPlanner;
import org.apache.calcite.plan.hep.HepProgram;
import org.apache.calcite.rel.RelCollationTraitDef;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexCorrelVariable;
import org.apache.calcite.rex.RexExecutor;
import org.apache.calcite.rex.RexExecutorImpl;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.rex.RexSubQuery;

/** Makes the cluster that a plan lives in. */
public final class Clusters {
  static final RexExecutor EXECUTOR = new RexExecutorImpl(DataContexts.EMPTY);
  static final Context CONTEXT =
      Contexts.of(CalciteConnectionConfig.DEFAULT.set(CalciteConnectionProperty.TIME_ZONE, "UTC"));

  private Clusters() {
  }

  /** A cluster whose plans carry these traits. Its own planner never runs. */
  public static RelOptCluster create(boolean convention, boolean collation) {
    HepPlanner planner = new HepPlanner(HepProgram.builder().build(), CONTEXT) {
      @SuppressWarnings("rawtypes")
      @Override public List<RelTraitDef> getRelTraitDefs() {
        List<RelTraitDef> traits = new ArrayList<>();
        if (convention) {
          traits.add(ConventionTraitDef.INSTANCE);
        }
        if (collation) {
          traits.add(RelCollationTraitDef.INSTANCE);
        }
        return traits;
      }

      /** Converters ask this planner, which has no root. A running one would do nothing either. */
      @Override public RelNode changeTraits(RelNode rel, RelTraitSet traits) {
        return rel;
      }

      @Override public RelTraitSet emptyTraitSet() {
        RelTraitSet traits = super.emptyTraitSet();
        for (RelTraitDef<?> trait : getRelTraitDefs()) {
          traits = traits.plus(trait.getDefault());
        }
        return traits;
      }
    };
    planner.setExecutor(EXECUTOR);
    return RelOptCluster.create(planner, new RexBuilder(Types.FACTORY));
  }

  /**
   * Forgets what building the plan left in its cluster: cached metadata, and correlation ids
   * beyond the plan's highest. A run then depends on the plan alone, however it was given.
   */
  public static RelNode reset(RelNode plan) {
    CorrelationIds ids = new CorrelationIds();
    ids.visit(plan);
    ((AtomicInteger) Reflect.field(plan.getCluster(), "nextCorrel")).set(ids.highest + 1);
    plan.getCluster().invalidateMetadataQuery();
    return plan;
  }

  private static final class CorrelationIds extends RexShuttle {
    private final Set<RelNode> seen = Sets.newIdentityHashSet();
    private int highest = -1;

    void visit(RelNode rel) {
      if (seen.add(rel)) {
        rel.getVariablesSet().forEach(id -> highest = Math.max(highest, id.getId()));
        rel.accept(this);
        rel.getInputs().forEach(this::visit);
      }
    }

    @Override public RexNode visitCorrelVariable(RexCorrelVariable variable) {
      highest = Math.max(highest, variable.id.getId());
      return variable;
    }

    @Override public RexNode visitSubQuery(RexSubQuery query) {
      visit(query.rel);
      return super.visitSubQuery(query);
    }
  }
}
