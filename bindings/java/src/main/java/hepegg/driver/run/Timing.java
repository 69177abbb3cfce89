package hepegg.driver.run;

import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.LongSupplier;
import org.apache.calcite.util.Util;

/**
 * The time of a warm run.
 *
 * @param nanos the median of the last batches
 * @param runs how many runs there were, those that warmed the JVM included
 * @param settled false if the time allowed ran out first
 */
public record Timing(long nanos, int runs, boolean settled) {
  private static final long SHORTEST_BATCH_NANOS = 20_000_000;
  private static final long LONGEST_BATCH_NANOS = 100_000_000;
  private static final int BATCH_RUNS = 3;
  /** The batches that must be steady; as many before them are what they are compared with. */
  private static final int WINDOW = 5;
  private static final double LEAST_RATIO = 0.97;
  private static final double MOST_COMPILING = 0.1;

  private record Batch(List<Long> times, long elapsedNanos, long compilingNanos) {
  }

  /** Repeats a run, which gives its own time, until it gets no faster and the JIT is idle. */
  public static Timing measure(LongSupplier run, int seconds) {
    long deadline = System.nanoTime() + seconds * 1_000_000_000L;
    long length =
        Math.max(SHORTEST_BATCH_NANOS, Math.min(LONGEST_BATCH_NANOS, seconds * 10_000_000L));
    List<Batch> batches = new ArrayList<>();
    do {
      batches.add(batch(run, length, deadline));
    } while (!isSettled(batches) && System.nanoTime() < deadline);
    return new Timing(median(Util.last(batches, Math.min(WINDOW, batches.size()))),
        batches.stream().mapToInt(batch -> batch.times.size()).sum(), isSettled(batches));
  }

  // Times alone mislead: they stand still for seconds while the JIT works through its queue.
  private static boolean isSettled(List<Batch> batches) {
    if (batches.size() < 2 * WINDOW) {
      return false;
    }
    List<Batch> recent = Util.last(batches, 2 * WINDOW);
    return median(Util.last(recent, WINDOW)) >= LEAST_RATIO * median(recent.subList(0, WINDOW))
        && recent.stream().mapToLong(Batch::compilingNanos).sum()
            <= MOST_COMPILING * recent.stream().mapToLong(Batch::elapsedNanos).sum();
  }

  private static Batch batch(LongSupplier run, long length, long deadline) {
    long compiled = compilingNanos();
    long start = System.nanoTime();
    List<Long> times = new ArrayList<>();
    do {
      times.add(run.getAsLong());
    } while ((times.size() < BATCH_RUNS || System.nanoTime() < start + length)
        && System.nanoTime() < deadline);
    return new Batch(times, System.nanoTime() - start, compilingNanos() - compiled);
  }

  private static long compilingNanos() {
    return Optional.ofNullable(ManagementFactory.getCompilationMXBean())
        .map(compiler -> compiler.getTotalCompilationTime() * 1_000_000).orElse(0L);
  }

  private static long median(List<Batch> batches) {
    List<Long> times = batches.stream().flatMap(batch -> batch.times.stream()).sorted().toList();
    return times.get(times.size() / 2);
  }
}
