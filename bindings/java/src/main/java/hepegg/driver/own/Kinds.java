package hepegg.driver.own;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.calcite.adapter.enumerable.EnumerableLimit;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.convert.ConverterImpl;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Calc;
import org.apache.calcite.rel.core.Correlate;
import org.apache.calcite.rel.core.Exchange;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.Intersect;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.Minus;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.core.Sample;
import org.apache.calcite.rel.core.Sort;
import org.apache.calcite.rel.core.SortExchange;
import org.apache.calcite.rel.core.TableFunctionScan;
import org.apache.calcite.rel.core.TableScan;
import org.apache.calcite.rel.core.Uncollect;
import org.apache.calcite.rel.core.Union;
import org.apache.calcite.rel.core.Values;
import org.apache.calcite.rel.core.Window;
import org.apache.calcite.rel.rules.MultiJoin;

/** What an engine's own operator class means: the kind of the Calcite class that it extends. */
public final class Kinds {
  /** A converter changes how rows are made, and not which. */
  public static final Kind IDENTITY = new Kind("identity", "");
  private static final Map<Class<?>, Kind> KINDS = new LinkedHashMap<>();

  /** A kind by its word in programs, with Calcite's logical class for it. */
  public record Kind(String word, String logical) {
  }

  static {
    add(TableScan.class, "scan");
    add(Values.class, "values");
    add(Filter.class, "filter");
    add(Project.class, "project");
    add(Calc.class, "calc");
    add(Join.class, "join");
    add(Correlate.class, "correlate");
    add(Aggregate.class, "aggregate");
    add(Union.class, "union");
    add(Intersect.class, "intersect");
    add(Minus.class, "minus");
    add(Sort.class, "sort");
    add(Window.class, "window");
    add(SortExchange.class, "sort-exchange");
    add(Exchange.class, "exchange");
    add(TableFunctionScan.class, "table-function");
    KINDS.put(Sample.class, new Kind("sample", "Sample"));
    KINDS.put(Uncollect.class, new Kind("uncollect", "Uncollect"));
    KINDS.put(MultiJoin.class, new Kind("multi-join", "MultiJoin"));
    KINDS.put(EnumerableLimit.class, KINDS.get(Sort.class));
    KINDS.put(ConverterImpl.class, IDENTITY);
  }

  private Kinds() {
  }

  private static void add(Class<? extends RelNode> base, String word) {
    KINDS.put(base, new Kind(word, "Logical" + base.getSimpleName()));
  }

  public static Optional<Kind> of(Class<?> type) {
    return KINDS.entrySet().stream().filter(entry -> entry.getKey().isAssignableFrom(type))
        .findFirst().map(Map.Entry::getValue);
  }

  public static Optional<Kind> named(String word) {
    return KINDS.values().stream().filter(kind -> kind.word.equalsIgnoreCase(word)).findFirst();
  }

  /** Whether hepegg knows the class without a declaration. */
  public static boolean isStock(Class<?> type) {
    return type.getName().matches("org\\.apache\\.calcite\\.rel\\.(logical|core|rules)\\.\\w+");
  }

  /** The name that plans give an operator of this class. */
  public static String name(Class<?> type) {
    return type.getName().replaceFirst(".*[.$]", "");
  }
}
