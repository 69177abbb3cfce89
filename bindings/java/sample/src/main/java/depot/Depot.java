package depot;

import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.calcite.avatica.util.Casing;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.plan.hep.HepPlanner;
import org.apache.calcite.plan.hep.HepProgram;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.rules.CoreRules;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rel.type.RelDataTypeFactory;
import org.apache.calcite.schema.SchemaPlus;
import org.apache.calcite.schema.Statistic;
import org.apache.calcite.schema.Statistics;
import org.apache.calcite.schema.impl.AbstractTable;
import org.apache.calcite.sql.SqlFunction;
import org.apache.calcite.sql.SqlFunctionCategory;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.parser.SqlParseException;
import org.apache.calcite.sql.parser.SqlParser;
import org.apache.calcite.sql.type.OperandTypes;
import org.apache.calcite.sql.type.ReturnTypes;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.sql.util.SqlOperatorTables;
import org.apache.calcite.tools.Frameworks;
import org.apache.calcite.tools.Planner;
import org.apache.calcite.tools.RelConversionException;
import org.apache.calcite.tools.ValidationException;
import org.apache.calcite.util.ImmutableBitSet;

/** The engine: two tables, a function, and a HepProgram. It plans queries and runs none. */
public final class Depot {
  public static final SqlFunction POSTAGE = new SqlFunction("POSTAGE", SqlKind.OTHER_FUNCTION,
      ReturnTypes.INTEGER_NULLABLE, null, OperandTypes.NUMERIC, SqlFunctionCategory.NUMERIC);

  public static final HepProgram PROGRAM = HepProgram.builder()
      .addRuleCollection(List.of(CoreRules.PROJECT_REMOVE, DepotRules.TO_DEPOT_FILTER,
          DepotRules.MERGE_FILTERS, DepotRules.FILTER_BRANCHES, DepotRules.FILTER_RIGHT_INPUT))
      .addRuleCollection(List.of(
          DepotRules.CHEAP_TERMS_FIRST, DepotRules.COUNT_ROWS, DepotRules.SUM_FROM_ZERO))
      // The limit hides the loop: planning ends, only slowly.
      .addMatchLimit(20)
      .addRuleInstance(DepotRules.NARROW_INPUT_RIGHT)
      .build();

  public static final List<String> QUERIES = List.of(
      "SELECT id FROM parcel WHERE POSTAGE(weight) > 5 AND sender = 7",
      "SELECT id FROM (SELECT * FROM parcel WHERE weight > 1) WHERE weight < 9",
      "SELECT * FROM (SELECT id FROM client UNION ALL SELECT id FROM parcel) WHERE id > 3",
      "SELECT name FROM client c JOIN parcel p ON p.sender = c.id WHERE p.weight > 2",
      "SELECT name FROM client c LEFT JOIN parcel p ON p.sender = c.id WHERE p.weight > 2",
      "SELECT name, COUNT(p.id) FROM client c LEFT JOIN parcel p ON p.sender = c.id GROUP BY name",
      "SELECT sender, SUM(weight) FROM parcel GROUP BY sender",
      "SELECT SUM(weight) FROM parcel WHERE sender = 7");

  private Depot() {
  }

  public static void main(String[] arguments) {
    QUERIES.forEach(sql -> System.out.println(RelOptUtil.toString(planner(sql).findBestExp())));
  }

  /** A planner that is ready to optimize the query. */
  public static HepPlanner planner(String sql) {
    HepPlanner planner = new HepPlanner(PROGRAM);
    planner.setRoot(convert(sql));
    return planner;
  }

  public static RelNode convert(String sql) {
    SchemaPlus schema = Frameworks.createRootSchema(false);
    schema.add("client", table(row -> row
        .add("name", SqlTypeName.VARCHAR, 20).nullable(true)
        .add("tier", SqlTypeName.INTEGER).nullable(true)));
    schema.add("parcel", table(row -> row
        .add("sender", SqlTypeName.INTEGER).nullable(true).add("weight", SqlTypeName.INTEGER)));
    Planner planner = Frameworks.getPlanner(Frameworks.newConfigBuilder().defaultSchema(schema)
        .parserConfig(
            SqlParser.config().withUnquotedCasing(Casing.UNCHANGED).withCaseSensitive(false))
        .operatorTable(
            SqlOperatorTables.chain(SqlStdOperatorTable.instance(), SqlOperatorTables.of(POSTAGE)))
        .build());
    try {
      return planner.rel(planner.validate(planner.parse(sql))).project();
    } catch (SqlParseException | ValidationException | RelConversionException e) {
      throw new IllegalArgumentException(sql, e);
    }
  }

  /** A table of the key {@code id} and more columns. */
  private static AbstractTable table(UnaryOperator<RelDataTypeFactory.Builder> more) {
    return new AbstractTable() {
      @Override public RelDataType getRowType(RelDataTypeFactory types) {
        return more.apply(types.builder().add("id", SqlTypeName.INTEGER)).build();
      }

      @Override public Statistic getStatistic() {
        return Statistics.of(100, List.of(ImmutableBitSet.of(0)));
      }
    };
  }
}
