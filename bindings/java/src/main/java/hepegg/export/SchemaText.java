package hepegg.export;

import hepegg.driver.json.PlanWriter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.calcite.plan.RelOptTable;
import org.apache.calcite.rel.RelCollation;
import org.apache.calcite.rel.RelFieldCollation;
import org.apache.calcite.rel.RelReferentialConstraint;
import org.apache.calcite.rel.core.TableScan;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.util.ImmutableBitSet;
import org.apache.calcite.util.Util;
import org.apache.calcite.util.mapping.IntPair;

/** The tables and the engine's own functions that some plans use, as a schema. */
public final class SchemaText {
  private final Map<List<String>, RelOptTable> tables = new LinkedHashMap<>();
  private final Map<String, RexCall> functions = new LinkedHashMap<>();

  /** Adds what a writer has met. */
  public void add(PlanWriter writer) {
    writer.operators().stream().filter(TableScan.class::isInstance)
        .forEach(scan -> tables.putIfAbsent(scan.getTable().getQualifiedName(), scan.getTable()));
    writer.ownCalls().forEach(call -> functions.merge(call.getOperator().getName(), call,
        (first, next) -> first.getType().isNullable() ? first : next));
  }

  @Override public String toString() {
    return Stream.concat(tables.values().stream().map(this::table),
        functions.values().stream().map(SchemaText::function)).collect(Collectors.joining());
  }

  private String table(RelOptTable table) {
    List<String> parts = new ArrayList<>();
    table.getRowType().getFieldList()
        .forEach(field -> parts.add(quoted(field.getName()) + " " + type(field.getType())));
    List<ImmutableBitSet> keys = keys(table);
    // To Calcite, NULLs in a key are equal.
    keys.stream().filter(key -> !key.isEmpty())
        .forEach(key -> parts.add("UNIQUE NULLS NOT DISTINCT " + columns(table, key.asList())));
    for (RelReferentialConstraint key : listed(table.getReferentialConstraints())) {
      RelOptTable target = tables.get(key.getTargetQualifiedName());
      if (target != null) {
        parts.add("FOREIGN KEY " + columns(table, IntPair.left(key.getColumnPairs()))
            + " REFERENCES " + name(target) + " "
            + columns(target, IntPair.right(key.getColumnPairs())));
      }
    }
    List<String> facts = new ArrayList<>(List.of("row_count = " + Math.round(table.getRowCount())));
    if (keys.contains(ImmutableBitSet.of())) {
      facts.add("max_row_count = 1");
    }
    listed(table.getCollationList()).stream().filter(order -> !order.getKeys().isEmpty())
        .forEach(order -> facts.add("collation = " + collation(table, order)));
    return "CREATE TABLE " + name(table) + " (\n  " + String.join(",\n  ", parts)
        + "\n) WITH (" + String.join(", ", facts) + ");\n";
  }

  /** A table may answer {@code isKey} and list no keys. */
  private static List<ImmutableBitSet> keys(RelOptTable table) {
    List<ImmutableBitSet> keys = listed(table.getKeys());
    return !keys.isEmpty() ? keys : IntStream.range(0, table.getRowType().getFieldCount())
        .mapToObj(ImmutableBitSet::of).filter(table::isKey).toList();
  }

  private static String collation(RelOptTable table, RelCollation order) {
    return order.getFieldCollations().stream()
        .map(key -> quoted(table.getRowType().getFieldNames().get(key.getFieldIndex()))
            + (key.direction.isDescending() ? " DESC" : " ASC")
            + (key.nullDirection == RelFieldCollation.NullDirection.UNSPECIFIED
                ? "" : " NULLS " + key.nullDirection))
        .map(key -> key.replace("'", "''")).collect(Collectors.joining(", ", "'", "'"));
  }

  private static String function(RexCall call) {
    return "CREATE FUNCTION " + quoted(call.getOperator().getName())
        + call.getOperands().stream().map(operand -> bare(operand.getType()))
            .collect(Collectors.joining(", ", "(", ")"))
        + " RETURNS " + type(call.getType())
        + (call.getOperator().isDeterministic() ? "" : " NOT DETERMINISTIC") + ";\n";
  }

  private static String type(RelDataType type) {
    return bare(type) + (type.isNullable() ? "" : " NOT NULL");
  }

  private static String bare(RelDataType type) {
    SqlTypeName name = type.getSqlTypeName();
    if (type.isStruct()) {
      return type.getFieldList().stream()
          .map(field -> quoted(field.getName()) + " " + type(field.getType()))
          .collect(Collectors.joining(", ", "ROW(", ")"));
    } else if (type.getComponentType() != null) {
      return bare(type.getComponentType()) + " " + name;
    } else if (type.getKeyType() != null) {
      return "MAP<" + bare(type.getKeyType()) + ", " + type(type.getValueType()) + ">";
    } else if (type.getIntervalQualifier() != null) {
      return "INTERVAL " + type.getIntervalQualifier();
    }
    String size = !name.allowsPrec() || type.getPrecision() < 0 || name == SqlTypeName.DOUBLE ? ""
        : "(" + type.getPrecision() + (name.allowsScale() ? ", " + type.getScale() : "") + ")";
    String[] words = name.name().replace("_TZ", "_WITH_TIME_ZONE").split("_", 2);
    return words[0] + size + (words.length > 1 ? " " + words[1].replace('_', ' ') : "");
  }

  private static String columns(RelOptTable table, List<Integer> positions) {
    return Util.select(table.getRowType().getFieldNames(), positions).stream()
        .map(SchemaText::quoted).collect(Collectors.joining(", ", "(", ")"));
  }

  private static String name(RelOptTable table) {
    return String.join(".", Util.transform(table.getQualifiedName(), SchemaText::quoted));
  }

  private static String quoted(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }

  private static <T> List<T> listed(List<T> list) {
    return Objects.requireNonNullElse(list, List.of());
  }
}
