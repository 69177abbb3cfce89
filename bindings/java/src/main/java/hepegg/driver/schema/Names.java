package hepegg.driver.schema;

import hepegg.driver.base.Tokens;
import java.util.ArrayList;
import java.util.List;

/** Reads the names of a schema. They keep the letter case they are written in. */
final class Names {
  private Names() {
  }

  static String identifier(Tokens tokens) {
    String text = tokens.peek(0);
    boolean quoted = text.length() > 2 && text.startsWith("\"");
    if (!quoted && (text.isEmpty() || !Character.isJavaIdentifierStart(text.charAt(0)))) {
      throw tokens.unexpected("a name");
    }
    tokens.next("a name");
    return quoted ? text.substring(1, text.length() - 1).replace("\"\"", "\"") : text;
  }

  /** Reads {@code a.b.c}. */
  static List<String> qualified(Tokens tokens) {
    return separated(tokens, ".");
  }

  /** Reads {@code (a, b, c)}. */
  static List<String> parenthesized(Tokens tokens) {
    tokens.expect("(");
    List<String> names = separated(tokens, ",");
    tokens.expect(")");
    return names;
  }

  private static List<String> separated(Tokens tokens, String separator) {
    List<String> names = new ArrayList<>();
    do {
      names.add(identifier(tokens));
    } while (tokens.take(separator));
    return names;
  }
}
