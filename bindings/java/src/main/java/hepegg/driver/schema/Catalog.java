package hepegg.driver.schema;

import com.google.common.cache.CacheBuilder;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Tokens;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.calcite.config.CalciteConnectionConfig;
import org.apache.calcite.config.CalciteConnectionProperty;
import org.apache.calcite.jdbc.CalciteSchema;
import org.apache.calcite.prepare.CalciteCatalogReader;
import org.apache.calcite.schema.impl.AbstractSchema;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.validate.SqlNameMatchers;
import org.apache.calcite.util.Util;

/** The tables and functions of a schema text. */
public final class Catalog {
  static final Pattern TOKEN = Pattern.compile("--[^\\n]*|/\\*.*?\\*/"
      + "|((?:\"[^\"]*\")+|(?:'[^']*')+|\\d+(?:\\.\\d*)?(?:[eE][-+]?\\d+)?|[\\w$]+|\\S)",
      Pattern.DOTALL | Pattern.UNICODE_CHARACTER_CLASS);

  private static final Map<String, Catalog> CACHE =
      CacheBuilder.newBuilder().maximumSize(64)
          .<String, Catalog>build().asMap();

  private final List<DeclaredTable> tables = new ArrayList<>();
  private final List<SqlOperator> functions = new ArrayList<>();
  private final CalciteCatalogReader reader;

  private Catalog(String text) {
    Tokens tokens = new Tokens("schema", text, 1, TOKEN);
    List<TableStatement> statements = new ArrayList<>();
    while (!tokens.atEnd()) {
      if (tokens.take("CREATE", "TABLE")) {
        statements.add(new TableStatement(tokens));
      } else if (tokens.take("CREATE", "FUNCTION")) {
        functions.add(DeclaredFunction.read(tokens));
      } else if (!tokens.take(";")) {
        throw tokens.unexpected("CREATE TABLE or CREATE FUNCTION");
      }
    }
    statements.forEach(statement -> tables.add(statement.table()));
    statements.forEach(statement -> statement.link(tables));
    reader = buildReader();
  }

  public static Catalog of(String text) {
    return CACHE.computeIfAbsent(text, Catalog::new);
  }

  public CalciteCatalogReader reader() {
    return reader;
  }

  public List<SqlOperator> functions() {
    return functions;
  }

  public boolean hasCollation() {
    return tables.stream().anyMatch(table -> !table.getStatistic().getCollations().isEmpty());
  }

  public boolean hasUpperCaseTables() {
    return tables.stream().map(table -> Util.last(table.name()))
        .allMatch(name -> name.equals(name.toUpperCase(Locale.ROOT)));
  }

  private CalciteCatalogReader buildReader() {
    CalciteSchema root = CalciteSchema.createRootSchema(false, false);
    // Every schema is searched, in the order declared, so any suffix of a name finds its table.
    Set<List<String>> searchPath = new LinkedHashSet<>();
    for (DeclaredTable table : tables) {
      List<String> path = Util.skipLast(table.name());
      CalciteSchema schema = root;
      for (String name : path) {
        CalciteSchema child = schema.getSubSchema(name, false);
        schema = child != null ? child : schema.add(name, new AbstractSchema());
      }
      if (schema.getTable(Util.last(table.name()), true) != null) {
        throw new BadRequest("schema: table " + table.name() + " is declared twice");
      }
      schema.add(Util.last(table.name()), table);
      for (int length = path.size(); length >= 0; length--) {
        searchPath.add(List.copyOf(path.subList(0, length)));
      }
    }
    searchPath.add(List.of());
    return new CalciteCatalogReader(root, SqlNameMatchers.withCaseSensitive(false),
        List.copyOf(searchPath), Types.FACTORY,
        CalciteConnectionConfig.DEFAULT.set(CalciteConnectionProperty.CASE_SENSITIVE, "false")) {
    };
  }
}
