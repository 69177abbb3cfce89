package hepegg.driver.sql;

import hepegg.driver.schema.Catalog;
import java.util.EnumSet;
import org.apache.calcite.sql.SqlOperatorTable;
import org.apache.calcite.sql.fun.SqlLibrary;
import org.apache.calcite.sql.fun.SqlLibraryOperatorTableFactory;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.util.SqlOperatorTables;

/** The operators that SQL may call. */
public final class Operators {
  private static final SqlOperatorTable LIBRARIES = SqlLibraryOperatorTableFactory.INSTANCE
      .getOperatorTable(EnumSet.complementOf(
          EnumSet.of(SqlLibrary.STANDARD, SqlLibrary.SPATIAL, SqlLibrary.ALL)));

  private Operators() {
  }

  /** The schema's functions, the standard operators, and those of every dialect's library. */
  public static SqlOperatorTable of(Catalog catalog) {
    return SqlOperatorTables.chain(
        SqlOperatorTables.of(catalog.functions()), SqlStdOperatorTable.instance(), LIBRARIES);
  }
}
