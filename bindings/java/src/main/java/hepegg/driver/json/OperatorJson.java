package hepegg.driver.json;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import hepegg.driver.base.Reflect;
import hepegg.driver.schema.DeclaredFunction;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlAggFunction;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.fun.SqlInternalOperators;
import org.apache.calcite.sql.fun.SqlLibraryOperators;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;

/** The operators of calls, in both directions. */
final class OperatorJson {
  /** Calcite's operator constants by name, the standard ones first. */
  private static final Map<String, List<Constant>> BY_NAME = new HashMap<>();

  /** An engine's own aggregate functions of these kinds mean what Calcite's do. */
  private static final List<SqlKind> SAME_AS_KIND =
      List.of(SqlKind.SUM, SqlKind.SUM0, SqlKind.COUNT, SqlKind.MIN, SqlKind.MAX);

  private record Constant(String name, SqlOperator operator) {
  }

  static {
    for (Class<?> holder : List.of(
        SqlStdOperatorTable.class, SqlInternalOperators.class, SqlLibraryOperators.class)) {
      Reflect.constants(holder, SqlOperator.class).forEach((name, operator) ->
          BY_NAME.computeIfAbsent(key(operator.getName()), key -> new ArrayList<>())
              .add(new Constant(name, operator)));
    }
  }

  private OperatorJson() {
  }

  static ObjectNode write(SqlOperator operator) {
    ObjectNode json = plain(operator);
    Optional<Constant> constant = constant(operator);
    if (constant.isEmpty() && SAME_AS_KIND.contains(operator.getKind())) {
      return json.put("name", operator.getKind().name().replace("SUM0", "$SUM0"));
    }
    return constant.filter(it -> it != candidates(json).get(0))
        .map(it -> json.put("constant", it.name)).orElse(json);
  }

  /** Whether it is a function of the schema's or the engine's own. */
  static boolean isOwn(SqlOperator operator) {
    return constant(operator).isEmpty();
  }

  private static ObjectNode plain(SqlOperator operator) {
    return Json.object().put("name", operator.getName())
        .put("kind", operator.getKind().name()).put("syntax", operator.getSyntax().name());
  }

  private static Optional<Constant> constant(SqlOperator operator) {
    List<Constant> candidates =
        operator instanceof DeclaredFunction ? List.of() : candidates(plain(operator));
    return Stream.concat(
            candidates.stream().filter(candidate -> candidate.operator == operator),
            candidates.stream().filter(candidate -> candidate.operator.equals(operator)))
        .findFirst();
  }

  static Optional<SqlOperator> find(JsonNode json) {
    return candidates(json).stream().findFirst().map(Constant::operator);
  }

  static Optional<SqlOperator> aggregateNamed(String name) {
    return find(Json.object().put("name", name)).filter(SqlOperator::isAggregator);
  }

  static SqlAggFunction readAggregate(JsonNode json) {
    return candidates(json).stream().map(Constant::operator)
        .filter(SqlAggFunction.class::isInstance).map(SqlAggFunction.class::cast).findFirst()
        .orElseThrow(() -> new BadRequest("unknown aggregate function " + json));
  }

  private static List<Constant> candidates(JsonNode json) {
    return BY_NAME.getOrDefault(key(Json.string(json, "name")), List.of()).stream()
        .filter(constant -> fits(json, "kind", constant.operator.getKind().name())
            && fits(json, "syntax", constant.operator.getSyntax().name())
            && fits(json, "constant", constant.name))
        .toList();
  }

  private static boolean fits(JsonNode json, String key, String value) {
    return json.path(key).asText(value).equals(value);
  }

  private static String key(String name) {
    return name.toUpperCase(Locale.ROOT);
  }
}
