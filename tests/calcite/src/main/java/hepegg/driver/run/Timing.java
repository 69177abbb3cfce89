package hepegg.driver.run;

import java.util.ArrayList;
import java.util.List;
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
  private static final long BATCH_NANOS = 100_000_000;
  private static final int BATCH_RUNS = 5;
  private static final int STEADY_BATCHES = 5;
  private static final double GAIN = 0.98;

  /** Repeats a run, which gives its own time, until several batches in a row are no faster. */
  public static Timing measure(LongSupplier run, int seconds) {
    long deadline = System.nanoTime() + seconds * 1_000_000_000L;
    List<List<Long>> batches = new ArrayList<>();
    long best = Long.MAX_VALUE;
    int steady = 0;
    do {
      List<Long> batch = batch(run, deadline);
      batches.add(batch);
      long median = median(batch);
      steady = median < best * GAIN ? 0 : steady + 1;
      best = Math.min(best, median);
    } while (steady < STEADY_BATCHES && System.nanoTime() < deadline);
    // The batches since the last gain: the earlier ones were still warming.
    List<Long> warm =
        Util.last(batches, Math.max(steady, 1)).stream().flatMap(List::stream).toList();
    return new Timing(
        median(warm), batches.stream().mapToInt(List::size).sum(), steady == STEADY_BATCHES);
  }

  private static List<Long> batch(LongSupplier run, long deadline) {
    long end = System.nanoTime() + BATCH_NANOS;
    List<Long> times = new ArrayList<>();
    do {
      times.add(run.getAsLong());
    } while ((times.size() < BATCH_RUNS || System.nanoTime() < end)
        && System.nanoTime() < deadline);
    return times;
  }

  private static long median(List<Long> times) {
    return times.stream().sorted().toList().get(times.size() / 2);
  }
}
