package hepegg.driver.schema;

import hepegg.driver.base.Tokens;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.calcite.jdbc.JavaTypeFactoryImpl;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rel.type.RelDataTypeFactory;
import org.apache.calcite.sql.type.SqlTypeName;

/** Reads the types of a schema. */
public final class Types {
  /** Every plan's types come from here, with Calcite's default type system. */
  public static final RelDataTypeFactory FACTORY = new JavaTypeFactoryImpl();

  private static final Map<String, String> SYNONYMS = Map.of(
      "INT", "INTEGER", "NUMERIC", "DECIMAL", "DEC", "DECIMAL", "CHARACTER", "CHAR",
      "TEXT", "VARCHAR", "STRING", "VARCHAR", "BOOL", "BOOLEAN");

  private Types() {
  }

  /** Reads a type, which is nullable unless {@code NOT NULL} follows. */
  static RelDataType withNullability(Tokens tokens) {
    RelDataType type = read(tokens);
    if (tokens.take("NOT", "NULL")) {
      return type;
    }
    tokens.take("NULL");
    return FACTORY.createTypeWithNullability(type, true);
  }

  /** Reads a type and gives it as {@code NOT NULL}, like the elements of collections. */
  static RelDataType read(Tokens tokens) {
    RelDataType type = element(tokens);
    while (true) {
      if (tokens.take("ARRAY")) {
        type = FACTORY.createArrayType(type, -1);
      } else if (tokens.take("MULTISET")) {
        type = FACTORY.createMultisetType(type, -1);
      } else {
        return type;
      }
    }
  }

  private static RelDataType element(Tokens tokens) {
    if (tokens.take("ROW", "(")) {
      RelDataTypeFactory.Builder row = FACTORY.builder();
      do {
        row.add(Names.identifier(tokens), withNullability(tokens));
      } while (tokens.take(","));
      tokens.expect(")");
      return row.build();
    }
    if (tokens.take("MAP", "<")) {
      RelDataType key = read(tokens);
      tokens.expect(",");
      RelDataType value = withNullability(tokens);
      tokens.expect(">");
      return FACTORY.createMapType(key, value);
    }
    return scalar(tokens);
  }

  private static RelDataType scalar(Tokens tokens) {
    String word = tokens.peek(0).toUpperCase(Locale.ROOT);
    String name = SYNONYMS.getOrDefault(word, word);
    if (SqlTypeName.get(name) == null || Set.of("ROW", "MAP", "ARRAY", "MULTISET").contains(name)) {
      throw tokens.unexpected("a type");
    }
    tokens.next("a type");
    if (name.equals("DOUBLE")) {
      tokens.take("PRECISION");
    } else if (tokens.take("VARYING")) {
      name = "VAR" + name;
    }
    List<Integer> sizes = new ArrayList<>();
    if (tokens.take("(")) {
      do {
        sizes.add(tokens.integer());
      } while (sizes.size() < 2 && tokens.take(","));
      tokens.expect(")");
    }
    if (tokens.take("WITH", "LOCAL", "TIME", "ZONE")) {
      name += "_WITH_LOCAL_TIME_ZONE";
    } else if (tokens.take("WITH", "TIME", "ZONE")) {
      name += "_TZ";
    } else {
      tokens.take("WITHOUT", "TIME", "ZONE");
    }
    SqlTypeName type = SqlTypeName.get(name);
    if (type == null || !type.allowsPrecScale(!sizes.isEmpty(), sizes.size() == 2)) {
      throw tokens.error("there is no type " + name + (sizes.isEmpty() ? "" : sizes));
    }
    return switch (sizes.size()) {
      case 0 -> FACTORY.createSqlType(type);
      case 1 -> FACTORY.createSqlType(type, sizes.get(0));
      default -> FACTORY.createSqlType(type, sizes.get(0), sizes.get(1));
    };
  }
}
