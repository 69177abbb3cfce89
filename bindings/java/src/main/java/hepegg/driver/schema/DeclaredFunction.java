package hepegg.driver.schema;

import hepegg.driver.base.Tokens;
import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.sql.SqlFunction;
import org.apache.calcite.sql.SqlFunctionCategory;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.type.InferTypes;
import org.apache.calcite.sql.type.OperandTypes;
import org.apache.calcite.sql.type.ReturnTypes;
import org.apache.calcite.sql.type.SqlOperandTypeChecker;
import org.apache.calcite.sql.type.SqlTypeFamily;
import org.apache.calcite.util.Util;

/** A scalar function of a {@code CREATE FUNCTION} statement. It has no body, so never folds. */
public final class DeclaredFunction extends SqlFunction {
  private final boolean deterministic;

  public DeclaredFunction(String name, List<RelDataType> parameters, RelDataType result,
      boolean deterministic) {
    super(name, SqlKind.OTHER_FUNCTION, ReturnTypes.explicit(result),
        InferTypes.explicit(parameters), checker(parameters),
        SqlFunctionCategory.USER_DEFINED_FUNCTION);
    this.deterministic = deterministic;
  }

  /** Reads the statement from its name on. */
  static DeclaredFunction read(Tokens tokens) {
    String name = Util.last(Names.qualified(tokens));
    List<RelDataType> parameters = new ArrayList<>();
    tokens.expect("(");
    while (!tokens.take(")")) {
      if (!parameters.isEmpty()) {
        tokens.expect(",");
      }
      if (!tokens.peek(1).matches("(?i)[(),<]|precision|varying|array|multiset|not|with(out)?")) {
        Names.identifier(tokens);
      }
      parameters.add(Types.withNullability(tokens));
    }
    tokens.expect("RETURNS");
    RelDataType result = Types.withNullability(tokens);
    boolean deterministic = true;
    // The rest (language, body) means nothing to a planner.
    while (!tokens.atEnd() && !tokens.at(";")) {
      if (tokens.take("NOT", "DETERMINISTIC") || tokens.take("VOLATILE")) {
        deterministic = false;
      } else {
        tokens.next("`;`");
      }
    }
    return new DeclaredFunction(name, parameters, result, deterministic);
  }

  private static SqlOperandTypeChecker checker(List<RelDataType> parameters) {
    return OperandTypes.operandMetadata(
        parameters.stream()
            .map(type -> Util.first(type.getSqlTypeName().getFamily(), SqlTypeFamily.ANY)).toList(),
        factory -> parameters, i -> "arg" + i, i -> false);
  }

  @Override public boolean isDeterministic() {
    return deterministic;
  }
}
