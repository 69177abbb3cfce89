package hepegg.driver.program;

import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.plan.hep.HepMatchOrder;
import org.apache.calcite.plan.hep.HepProgram;
import org.apache.calcite.plan.hep.HepProgramBuilder;

/**
 * Collects the instructions of a program or subprogram. Calcite has no {@code repeat} and no
 * {@code stage}, so they cut the block into several HepPrograms, each of which starts by restoring
 * the order and the limit.
 */
final class Block {
  private final List<Program.Step> steps = new ArrayList<>();
  private HepProgramBuilder builder;
  private HepMatchOrder order;
  private Integer limit;

  HepProgramBuilder builder() {
    if (builder == null) {
      builder = HepProgram.builder();
      if (order != null) {
        builder.addMatchOrder(order);
      }
      if (limit != null) {
        builder.addMatchLimit(limit);
      }
    }
    return builder;
  }

  void setOrder(HepMatchOrder newOrder) {
    order = newOrder;
    if (builder != null) {
      builder.addMatchOrder(newOrder);
    }
  }

  void setLimit(int newLimit) {
    limit = newLimit;
    if (builder != null) {
      builder.addMatchLimit(newLimit);
    }
  }

  void addSubprogram(List<Program.Step> body) {
    if (body.size() == 1 && body.get(0) instanceof Program.Run run) {
      builder().addSubprogram(run.program());
    } else if (!body.isEmpty()) {
      addRepeat(body, 1);
    }
  }

  void addRepeat(List<Program.Step> body, int rounds) {
    cut();
    steps.add(new Program.Repeat(body, rounds));
  }

  /** Hands over the steps collected so far. */
  List<Program.Step> drain() {
    cut();
    List<Program.Step> drained = List.copyOf(steps);
    steps.clear();
    return drained;
  }

  private void cut() {
    if (builder != null) {
      steps.add(new Program.Run(builder.build()));
      builder = null;
    }
  }
}
