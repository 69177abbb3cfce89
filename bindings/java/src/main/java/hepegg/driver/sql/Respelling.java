package hepegg.driver.sql;

import hepegg.driver.base.BadRequest;
import hepegg.driver.schema.Catalog;
import hepegg.driver.schema.Types;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.calcite.avatica.util.Casing;
import org.apache.calcite.avatica.util.TimeUnit;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.sql.SqlBasicCall;
import org.apache.calcite.sql.SqlIntervalQualifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlNumericLiteral;
import org.apache.calcite.sql.parser.SqlParseException;
import org.apache.calcite.sql.parser.SqlParser;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.apache.calcite.sql.parser.SqlParserUtil;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.calcite.sql.validate.SqlValidator;
import org.apache.calcite.sql.validate.SqlValidatorImpl;
import org.apache.calcite.sql.validate.SqlValidatorScope;

/** Accepts two spellings of other dialects that Calcite refuses. */
final class Respelling {
  private static final String STRING_OR_COMMENT = "'[^']*'|\"[^\"]*\"|--[^\\n]*|/\\*(?s:.*?)\\*/";
  private static final Pattern ALIAS = Pattern.compile("(?i)\\bAS\\s+(\\w+)");

  private Respelling() {
  }

  /** Parses one statement. A reserved word used as an alias is quoted wherever it stands. */
  static SqlNode parse(String sql, SqlParser.Config config) throws SqlParseException {
    try {
      SqlNodeList statements = SqlParser.create(sql, config).parseStmtList();
      if (statements.size() != 1) {
        throw new BadRequest("SQL: expected one statement, found " + statements.size());
      }
      return statements.get(0);
    } catch (SqlParseException refusal) {
      String respelt = refusedAlias(sql, refusal.getPos(), config)
          .map(word -> quote(sql, word, config.unquotedCasing())).orElse(sql);
      if (respelt.equals(sql)) {
        throw refusal;
      }
      return parse(respelt, config);
    }
  }

  private static Optional<String> refusedAlias(String sql, SqlParserPos position,
      SqlParser.Config config) {
    if (position == null || position.getLineNum() < 1) {
      return Optional.empty();
    }
    int refused = SqlParserUtil.lineColToIndex(sql, position.getLineNum(), position.getColumnNum());
    return ALIAS.matcher(sql).results()
        .filter(alias -> alias.start() <= refused && refused < alias.end())
        .map(alias -> alias.group(1))
        .filter(word -> SqlParser.create("", config).getMetadata()
            .isReservedWord(word.toUpperCase(Locale.ROOT)))
        .findFirst();
  }

  private static String quote(String sql, String word, Casing casing) {
    return Pattern.compile(STRING_OR_COMMENT + "|\\b((?i)" + word + ")\\b").matcher(sql)
        .replaceAll(match -> Matcher.quoteReplacement(match.group(1) == null ? match.group()
            : '"' + SqlParserUtil.toCase(match.group(1), casing) + '"'));
  }

  /** A validator that reads {@code date + 5} as {@code date + INTERVAL '5' DAY}. */
  static final class Validator extends SqlValidatorImpl {
    Validator(Catalog catalog, SqlValidator.Config config) {
      super(Operators.of(catalog), catalog.reader(), Types.FACTORY, config);
    }

    @Override public RelDataType deriveType(SqlValidatorScope scope, SqlNode node) {
      if (node instanceof SqlBasicCall call && call.isA(Set.of(SqlKind.PLUS, SqlKind.MINUS))
          && call.operand(1) instanceof SqlNumericLiteral days && days.toValue().matches("\\d+")
          && SqlTypeUtil.isDate(deriveType(scope, call.operand(0)))) {
        SqlParserPos position = days.getParserPosition();
        int digits = days.toValue().length();
        call.setOperand(1, SqlLiteral.createInterval(1, days.toValue(),
            new SqlIntervalQualifier(TimeUnit.DAY,
                digits > 2 ? digits : RelDataType.PRECISION_NOT_SPECIFIED,
                null, RelDataType.PRECISION_NOT_SPECIFIED, position), position));
      }
      return super.deriveType(scope, node);
    }
  }
}
