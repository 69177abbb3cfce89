package hepegg.driver.schema;

import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Tokens;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.calcite.rel.RelCollation;
import org.apache.calcite.rel.RelCollations;
import org.apache.calcite.rel.RelFieldCollation;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rel.type.RelDataTypeFactory;
import org.apache.calcite.rel.type.RelDataTypeField;
import org.apache.calcite.schema.FilterableTable;
import org.apache.calcite.schema.ProjectableFilterableTable;

/** Reads one {@code CREATE TABLE} statement, from its name on. */
final class TableStatement {
  private final Tokens tokens;
  private final Map<String, RelDataType> columns = new LinkedHashMap<>();
  private final List<Key> keys = new ArrayList<>();
  private final List<ForeignKey> foreignKeys = new ArrayList<>();
  private final Set<String> notNull = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
  private final DeclaredTable table;

  private record Key(List<String> columns, boolean primary, boolean holdsForNulls) {
  }

  private record ForeignKey(List<String> columns, List<String> target, List<String> targetColumns) {
  }

  TableStatement(Tokens tokens) {
    this.tokens = tokens;
    tokens.take("IF", "NOT", "EXISTS");
    List<String> name = Names.qualified(tokens);
    tokens.expect("(");
    do {
      element();
    } while (tokens.take(","));
    tokens.expect(")");

    RelDataTypeFactory.Builder row = Types.FACTORY.builder();
    columns.forEach((column, type) -> row.add(column,
        notNull.contains(column) ? type : Types.FACTORY.createTypeWithNullability(type, true)));
    table = new DeclaredTable(name, row.build());
    for (Key key : keys) {
      List<Integer> positions = positions(table, key.columns);
      // To Calcite, two rows of NULLs break a key. Plain UNIQUE allows them.
      if (key.holdsForNulls || notNull.containsAll(key.columns)) {
        table.addKey(positions, key.primary);
      }
    }
    if (tokens.take("WITH", "(")) {
      do {
        statistic();
      } while (tokens.take(","));
      tokens.expect(")");
    }
  }

  DeclaredTable table() {
    return table;
  }

  /** Resolves the foreign keys, which may name tables declared later. */
  void link(List<DeclaredTable> tables) {
    for (ForeignKey key : foreignKeys) {
      String suffix = ("." + String.join(".", key.target)).toUpperCase(Locale.ROOT);
      DeclaredTable target = tables.stream()
          .filter(t -> ("." + String.join(".", t.name())).toUpperCase(Locale.ROOT).endsWith(suffix))
          .findFirst()
          .orElseThrow(() -> error(table, "refers to the unknown table " + key.target));
      List<Integer> targetColumns = key.targetColumns.isEmpty()
          ? target.primaryKey() : positions(target, key.targetColumns);
      if (targetColumns.size() != key.columns.size()) {
        throw error(table, "has a foreign key " + key.columns + " that does not fit its target");
      }
      table.addForeignKey(positions(table, key.columns), target, targetColumns);
    }
  }

  private void element() {
    if (tokens.take("CONSTRAINT")) {
      Names.identifier(tokens);
    }
    if (tokens.take("PRIMARY", "KEY")) {
      primaryKey(Names.parenthesized(tokens));
    } else if (tokens.take("UNIQUE")) {
      boolean holdsForNulls = nullsNotDistinct();
      keys.add(new Key(Names.parenthesized(tokens), false, holdsForNulls));
    } else if (tokens.take("FOREIGN", "KEY")) {
      List<String> names = Names.parenthesized(tokens);
      tokens.expect("REFERENCES");
      reference(names);
    } else {
      column();
    }
  }

  private void column() {
    String name = Names.identifier(tokens);
    if (columns.put(name, Types.read(tokens)) != null) {
      throw tokens.error("column " + name + " is declared twice");
    }
    while (!tokens.at(",") && !tokens.at(")")) {
      if (tokens.take("NOT", "NULL")) {
        notNull.add(name);
      } else if (tokens.take("PRIMARY", "KEY")) {
        primaryKey(List.of(name));
      } else if (tokens.take("UNIQUE")) {
        keys.add(new Key(List.of(name), false, nullsNotDistinct()));
      } else if (tokens.take("REFERENCES")) {
        reference(List.of(name));
      } else if (!tokens.take("NULL")) {
        throw tokens.unexpected("a column constraint, `,` or `)`");
      }
    }
  }

  private boolean nullsNotDistinct() {
    return !tokens.take("NULLS", "DISTINCT") && tokens.take("NULLS", "NOT", "DISTINCT");
  }

  private void primaryKey(List<String> names) {
    keys.add(new Key(names, true, true));
    notNull.addAll(names);
  }

  private void reference(List<String> names) {
    List<String> target = Names.qualified(tokens);
    foreignKeys.add(
        new ForeignKey(names, target, tokens.at("(") ? Names.parenthesized(tokens) : List.of()));
  }

  private void statistic() {
    if (tokens.take("row_count", "=")) {
      table.setRowCount(number());
    } else if (tokens.take("max_row_count", "=")) {
      table.setMaxRowCount(number());
    } else if (tokens.take("collation", "=")) {
      table.addCollation(collation());
    } else if (tokens.take("filterable")) {
      ability(FilterableTable.class);
    } else if (tokens.take("projectable")) {
      ability(ProjectableFilterableTable.class);
    } else {
      throw tokens.unexpected("row_count, max_row_count, collation, filterable or projectable");
    }
  }

  private void ability(Class<?> type) {
    if (!tokens.take("=", "false")) {
      tokens.take("=", "true");
      table.addAbility(type);
    }
  }

  private double number() {
    if (!tokens.peek(0).matches("\\d.*")) {
      throw tokens.unexpected("a number");
    }
    return Double.parseDouble(tokens.next("a number"));
  }

  private RelCollation collation() {
    if (!tokens.peek(0).matches("'.+'")) {
      throw tokens.unexpected("a string such as 'a ASC, b DESC'");
    }
    String text = tokens.next("a string");
    Tokens order = new Tokens("the collation of " + table.name() + ",",
        text.substring(1, text.length() - 1), 1, Catalog.TOKEN);
    List<RelFieldCollation> fields = new ArrayList<>();
    do {
      int column = positions(table, List.of(Names.identifier(order))).get(0);
      RelFieldCollation field = new RelFieldCollation(column,
          !order.take("ASC") && order.take("DESC")
              ? RelFieldCollation.Direction.DESCENDING : RelFieldCollation.Direction.ASCENDING);
      if (order.take("NULLS", "FIRST")) {
        field = field.withNullDirection(RelFieldCollation.NullDirection.FIRST);
      } else if (order.take("NULLS", "LAST")) {
        field = field.withNullDirection(RelFieldCollation.NullDirection.LAST);
      }
      fields.add(field);
    } while (order.take(","));
    order.expectEnd();
    return RelCollations.of(fields);
  }

  private static List<Integer> positions(DeclaredTable table, List<String> names) {
    return names.stream().map(name -> {
      RelDataTypeField field = table.rowType().getField(name, false, false);
      if (field == null) {
        throw error(table, "has no column " + name);
      }
      return field.getIndex();
    }).toList();
  }

  private static BadRequest error(DeclaredTable table, String message) {
    return new BadRequest("schema: table " + String.join(".", table.name()) + " " + message);
  }
}
