package hepegg.driver.program;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.apache.calcite.plan.Convention;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.hep.HepProgram;

/** A parsed program: the planners to run one after another. */
public record Program(String calcite, Declarations declarations, List<Stage> stages,
    boolean bottomUp, boolean repeats) {
  /** What one HepPlanner runs. */
  public record Stage(Settings settings, List<Step> steps) {
  }

  /** An option of a planner. */
  public enum Option { NO_DAG, LARGE_PLAN, FIRED_RULES_CACHE }

  /** What a planner is told before it starts, wherever in its stage that is written. */
  public record Settings(Set<Option> options, List<RelOptRule> registered,
      List<Convention> requested) {
    Settings() {
      this(EnumSet.noneOf(Option.class), new ArrayList<>(), new ArrayList<>());
    }
  }

  /** A part of a stage. A stage without {@code repeat} is a single {@link Run}. */
  public sealed interface Step {
  }

  /** Instructions that Calcite has. */
  public record Run(HepProgram program) implements Step {
  }

  /** Steps to run until a round has no firing that counts, at most {@code rounds} times. */
  public record Repeat(List<Step> steps, int rounds) implements Step {
  }
}
