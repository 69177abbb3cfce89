package hepegg.driver.schema;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.rel.RelCollation;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.RelReferentialConstraint;
import org.apache.calcite.rel.RelReferentialConstraintImpl;
import org.apache.calcite.rel.metadata.BuiltInMetadata;
import org.apache.calcite.rel.metadata.RelMetadataQuery;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rel.type.RelDataTypeFactory;
import org.apache.calcite.schema.Statistic;
import org.apache.calcite.schema.Statistics;
import org.apache.calcite.schema.impl.AbstractTable;
import org.apache.calcite.util.ImmutableBitSet;
import org.apache.calcite.util.mapping.IntPair;

/** A table of a {@code CREATE TABLE} statement: a row type and statistics, without rows. */
final class DeclaredTable extends AbstractTable implements BuiltInMetadata.MaxRowCount.Handler {
  private final List<String> name;
  private final RelDataType rowType;
  private final List<ImmutableBitSet> keys = new ArrayList<>();
  private final List<RelReferentialConstraint> foreignKeys = new ArrayList<>();
  private final List<RelCollation> collations = new ArrayList<>();
  private List<Integer> primaryKey = List.of();
  private final List<Class<?>> abilities = new ArrayList<>();
  private Double rowCount;
  private double maxRowCount = Double.POSITIVE_INFINITY;

  DeclaredTable(List<String> name, RelDataType rowType) {
    this.name = name;
    this.rowType = rowType;
  }

  List<String> name() {
    return name;
  }

  RelDataType rowType() {
    return rowType;
  }

  List<Integer> primaryKey() {
    return primaryKey;
  }

  void addKey(List<Integer> columns, boolean primary) {
    keys.add(ImmutableBitSet.of(columns));
    if (primary) {
      primaryKey = columns;
    }
  }

  void addForeignKey(List<Integer> columns, DeclaredTable target, List<Integer> targetColumns) {
    foreignKeys.add(
        RelReferentialConstraintImpl.of(name, target.name, IntPair.zip(columns, targetColumns)));
  }

  void addCollation(RelCollation collation) {
    collations.add(collation);
  }

  void setRowCount(double rowCount) {
    this.rowCount = rowCount;
  }

  void setMaxRowCount(double maxRowCount) {
    this.maxRowCount = maxRowCount;
  }

  /** Has the table pass for one of Calcite's interfaces, which planning only asks about. */
  void addAbility(Class<?> ability) {
    abilities.add(ability);
  }

  @Override public <C> C unwrap(Class<C> type) {
    if (!abilities.contains(type)) {
      return super.unwrap(type);
    }
    return type.cast(
        Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type},
            (proxy, method, arguments) -> method.invoke(this, arguments)));
  }

  @Override public RelDataType getRowType(RelDataTypeFactory typeFactory) {
    return rowType;
  }

  @Override public Statistic getStatistic() {
    return Statistics.of(rowCount, keys, foreignKeys, collations);
  }

  @Override public Double getMaxRowCount(RelNode scan, RelMetadataQuery query) {
    return maxRowCount;
  }
}
