package hepegg.driver.program;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.apache.calcite.plan.Convention;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.hep.HepProgram;

/** A parsed program. {@code calcite} is null unless it names a version. */
public record Program(String calcite, Declarations declarations, List<Part> parts,
    boolean bottomUp, boolean repeats) {
  /** The parts run one after another. */
  public sealed interface Part {
  }

  /** What one HepPlanner runs. */
  public record Stage(Settings settings, List<Step> steps) implements Part {
  }

  /** One of Calcite's passes over the whole plan. */
  public enum Pass implements Part {
    DECORRELATE("decorrelate"), DECORRELATE_TOP_DOWN("decorrelate top_down"), TRIM("trim");

    private final String instruction;

    Pass(String instruction) {
      this.instruction = instruction;
    }

    public String instruction() {
      return instruction;
    }
  }

  public List<Stage> stages() {
    return parts.stream().filter(Stage.class::isInstance).map(Stage.class::cast).toList();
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
