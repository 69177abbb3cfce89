package hepegg.driver.sql;

import hepegg.driver.base.BadRequest;
import hepegg.driver.schema.Catalog;
import org.apache.calcite.avatica.util.Casing;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.runtime.CalciteException;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.parser.SqlParseException;
import org.apache.calcite.sql.parser.SqlParser;
import org.apache.calcite.sql.validate.SqlConformance;
import org.apache.calcite.sql.validate.SqlConformanceEnum;
import org.apache.calcite.sql.validate.SqlValidator;
import org.apache.calcite.sql2rel.SqlToRelConverter;
import org.apache.calcite.sql2rel.StandardConvertletTable;
import org.apache.calcite.tools.RelBuilder;

/** Converts SQL to a plan, without sub-query expansion, decorrelation or trimming. */
public final class SqlPlans {
  private static final SqlConformance CONFORMANCE = SqlConformanceEnum.LENIENT;
  private static final SqlToRelConverter.Config CONVERSION = SqlToRelConverter.config()
      .withExpand(false)
      .withTrimUnusedFields(false);

  private SqlPlans() {
  }

  public static RelNode convert(String sql, Catalog catalog, RelOptCluster cluster,
      RelBuilder.Config builder) {
    try {
      SqlParser.Config parsing = SqlParser.config()
          .withConformance(CONFORMANCE)
          .withCaseSensitive(false)
          .withUnquotedCasing(catalog.hasUpperCaseTables() ? Casing.TO_UPPER : Casing.UNCHANGED);
      SqlValidator validator = new Respelling.Validator(catalog,
          SqlValidator.Config.DEFAULT.withConformance(CONFORMANCE).withIdentifierExpansion(true));
      SqlNode query = validator.validate(Respelling.parse(sql, parsing));
      SqlToRelConverter converter = new SqlToRelConverter(null, validator, catalog.reader(),
          cluster, StandardConvertletTable.INSTANCE,
          CONVERSION.withRelBuilderConfigTransform(usual -> builder.withPushJoinCondition(true)));
      return converter.convertQuery(query, false, true).rel;
    } catch (SqlParseException | CalciteException e) {
      throw new BadRequest("SQL: " + BadRequest.describe(e));
    }
  }
}
