package hepegg.driver.json;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import hepegg.driver.base.Json;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.RelWriter;
import org.apache.calcite.rel.core.TableScan;
import org.apache.calcite.sql.SqlExplainLevel;
import org.apache.calcite.util.Pair;

/** What an engine's own operator prints beyond its kind's attributes. It may change the rows. */
final class OwnAttributes implements RelWriter {
  private static final Pattern STOCK = Pattern.compile("table|tuples|type|condition|joinType"
      + "|variablesSet|semiJoinDone|correlation|requiredColumns|groups?|all|offset|fetch"
      + "|distribution|collation|withOrdinality|invocation|rowType|\\$condition|field#\\d+"
      + "|(sort|dir)\\d+|(agg|expr|proj|window)#[\\d.]+");

  private final ArrayNode extras = Json.NODES.arrayNode();
  private final List<String> columns;
  private final boolean hasKind;

  private OwnAttributes(RelNode rel, boolean hasKind) {
    this.columns = rel instanceof TableScan ? List.of() : rel.getRowType().getFieldNames();
    this.hasKind = hasKind;
  }

  static void write(RelNode rel, boolean hasKind, ObjectNode json) {
    OwnAttributes attributes = new OwnAttributes(rel, hasKind);
    rel.explain(attributes);
    if (rel instanceof TableScan scan
        && !scan.getRowType().equals(scan.getTable().getRowType())) {
      attributes.item("columns", scan.getRowType());
    }
    if (!attributes.extras.isEmpty()) {
      json.set("extras", attributes.extras);
    }
  }

  @Override public RelWriter item(String term, Object value) {
    boolean isStock = hasKind && (STOCK.matcher(term).matches() || columns.contains(term));
    if (!isStock && !(value instanceof RelNode)) {
      extras.addArray().add(term).add(String.valueOf(value));
    }
    return this;
  }

  @Override public void explain(RelNode rel, List<Pair<String, Object>> values) {
    values.forEach(value -> item(value.left, value.right));
  }

  @Override public SqlExplainLevel getDetailLevel() {
    return SqlExplainLevel.EXPPLAN_ATTRIBUTES;
  }

  @Override public RelWriter done(RelNode rel) {
    return this;
  }
}
