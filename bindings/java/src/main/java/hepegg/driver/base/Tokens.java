package hepegg.driver.base;

import com.google.common.primitives.Ints;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A cursor over the tokens of a text, whose errors name their line. */
public final class Tokens {
  private final String source;
  private final List<String> texts = new ArrayList<>();
  private final List<Integer> lines = new ArrayList<>();
  private int lastLine;
  private int position;

  /** Splits {@code text}; what {@code token} matches outside its group 1 is dropped. */
  public Tokens(String source, String text, int firstLine, Pattern token) {
    this.source = source;
    lastLine = firstLine;
    Matcher matcher = token.matcher(text);
    int counted = 0;
    while (matcher.find()) {
      if (matcher.group(1) != null) {
        lastLine += text.substring(counted, matcher.start()).split("\n", -1).length - 1;
        counted = matcher.start();
        texts.add(matcher.group(1));
        lines.add(lastLine);
      }
    }
  }

  public boolean atEnd() {
    return position == texts.size();
  }

  /** The token this far ahead, or the empty string past the end. */
  public String peek(int ahead) {
    return position + ahead < texts.size() ? texts.get(position + ahead) : "";
  }

  public boolean at(String word) {
    return peek(0).equalsIgnoreCase(word);
  }

  public String next(String expected) {
    if (atEnd()) {
      throw unexpected(expected);
    }
    return texts.get(position++);
  }

  /** Takes these words, in any letter case, if they all come next. */
  public boolean take(String... words) {
    for (int i = 0; i < words.length; i++) {
      if (!peek(i).equalsIgnoreCase(words[i])) {
        return false;
      }
    }
    position += words.length;
    return true;
  }

  public void expect(String... words) {
    if (!take(words)) {
      throw unexpected("`" + String.join(" ", words) + "`");
    }
  }

  public void expectEnd() {
    if (!atEnd()) {
      throw unexpected("nothing more");
    }
  }

  public int integer() {
    Integer value = Ints.tryParse(peek(0));
    if (value == null) {
      throw unexpected("an integer");
    }
    position++;
    return value;
  }

  public BadRequest unexpected(String expected) {
    return error("expected " + expected + ", found " + (atEnd() ? "the end" : "`" + peek(0) + "`"));
  }

  public BadRequest error(String message) {
    int line = atEnd() ? lastLine : lines.get(position);
    return new BadRequest(source + " line " + line + ": " + message);
  }
}
