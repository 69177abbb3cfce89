package hepegg.driver.run;

import hepegg.driver.base.Reflect;
import hepegg.driver.program.Program;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Set;
import org.apache.calcite.plan.Convention;
import org.apache.calcite.plan.RelOptCostImpl;
import org.apache.calcite.plan.hep.HepPlanner;
import org.apache.calcite.plan.hep.HepProgram;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.RelFactories;
import org.apache.calcite.sql2rel.RelDecorrelator;
import org.apache.calcite.sql2rel.RelFieldTrimmer;
import org.apache.calcite.tools.RelBuilder;

/** Runs a program on the real HepPlanner, with a new planner for each stage. */
public final class Runner {
  private static final HepProgram EMPTY = HepProgram.builder().build();
  private static final Method EXECUTE = Reflect.method(HepPlanner.class, "executeProgram");

  private final Program program;
  private final FiringLog log;
  private long nanos;

  /** The log may be null if the program has no {@code repeat}. */
  public Runner(Program program, FiringLog log) {
    this.program = program;
    this.log = log;
  }

  public RelNode run(RelNode plan) {
    RelNode result = plan;
    for (Program.Part part : program.parts()) {
      result = part instanceof Program.Stage stage
          ? runStage(stage, result) : runPass((Program.Pass) part, result);
    }
    return result;
  }

  /** The time from each {@code setRoot} to the end of its {@code findBestExp}, and of passes. */
  public long nanos() {
    return nanos;
  }

  private RelNode runPass(Program.Pass pass, RelNode plan) {
    long start = System.nanoTime();
    RelBuilder builder = RelFactories.LOGICAL_BUILDER.create(plan.getCluster(), null);
    RelNode result = switch (pass) {
      case DECORRELATE -> RelDecorrelator.decorrelateQuery(plan, builder);
      case DECORRELATE_TOP_DOWN -> (RelNode) Reflect.call(
          Reflect.method(Reflect.calciteClass("sql2rel.TopDownGeneralDecorrelator"),
              "decorrelateQuery", RelNode.class, RelBuilder.class), null, plan, builder);
      case TRIM -> new RelFieldTrimmer(null, builder).trim(plan);
    };
    nanos += System.nanoTime() - start;
    if (log != null && !result.deepEquals(plan)) {
      log.passed(pass, result);
    }
    return result;
  }

  private RelNode runStage(Program.Stage stage, RelNode plan) {
    HepProgram whole = stage.steps().size() == 1 && stage.steps().get(0) instanceof Program.Run run
        ? run.program() : EMPTY;
    HepPlanner planner = planner(whole, stage.settings());
    long start = System.nanoTime();
    planner.setRoot(plan);
    for (Convention convention : stage.settings().requested()) {
      planner.changeTraits(planner.getRoot(), plan.getTraitSet().replace(convention));
    }
    if (whole == EMPTY) {
      execute(stage.steps(), planner);
    }
    RelNode result = planner.findBestExp();
    nanos += System.nanoTime() - start;
    return result;
  }

  private HepPlanner planner(HepProgram instructions, Program.Settings settings) {
    Set<Program.Option> options = settings.options();
    HepPlanner planner = new HepPlanner(instructions, Clusters.CONTEXT,
        options.contains(Program.Option.NO_DAG), null, RelOptCostImpl.FACTORY);
    planner.setExecutor(Clusters.EXECUTOR);
    if (options.contains(Program.Option.LARGE_PLAN)) {
      Reflect.call(Reflect.method(HepPlanner.class, "setLargePlanMode"), planner, true);
    }
    if (options.contains(Program.Option.FIRED_RULES_CACHE)) {
      Reflect.call(Reflect.method(HepPlanner.class, "setEnableFiredRulesCache"), planner, true);
    }
    settings.registered().forEach(planner::addRule);
    if (log != null) {
      planner.addListener(log);
    }
    return planner;
  }

  private void execute(List<Program.Step> steps, HepPlanner planner) {
    for (Program.Step step : steps) {
      if (step instanceof Program.Run run) {
        Reflect.call(EXECUTE, planner, run.program());
      } else if (step instanceof Program.Repeat repeat) {
        int before = -1;
        for (int round = 0; round < repeat.rounds() && log.count() != before; round++) {
          before = log.count();
          execute(repeat.steps(), planner);
        }
      }
    }
  }
}
