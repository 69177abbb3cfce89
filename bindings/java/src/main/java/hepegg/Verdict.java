package hepegg;

import com.fasterxml.jackson.databind.JsonNode;
import hepegg.driver.base.Json;
import java.util.List;
import java.util.stream.Collectors;

/**
 * What hepegg says of one rule, or of one loop.
 *
 * @param rule the rule's description, or those of a loop with commas between them
 * @param word {@code refuted}, {@code unsupported} or {@code loop}; or else how well the rule held,
 *     such as {@code tested}
 * @param fired how often the rule fired
 * @param witness the INSERT statements on which a refuted rule is wrong, or null
 * @param explanation all of it for a person, with both plans and a script that shows the difference
 */
public record Verdict(String rule, String word, int fired, String witness, String explanation) {
  static Verdict of(JsonNode json) {
    if (json.has("loop")) {
      String rules = String.join(", ", Json.list(json.get("loop"), Json::string));
      return new Verdict(rules, "loop", 0, null, "the planner loops under " + rules + "\n");
    }
    return new Verdict(Json.string(json, "rule"), Json.string(json, "verdict"),
        json.path("fired").asInt(), json.path("witness").textValue(), Json.string(json, "text"));
  }

  /** Whether the rule is refuted, or loops. */
  public boolean isWrong() {
    return word.equals("refuted") || word.equals("loop");
  }

  /** Whether nothing is known, as when the rule never fired. */
  public boolean isUnchecked() {
    return word.equals("unsupported");
  }

  /** What was not checked is not known to be right, so it fails too. */
  static void assertRight(List<Verdict> verdicts, boolean allowsUnchecked) {
    String failures = verdicts.stream()
        .filter(verdict -> verdict.isWrong() || verdict.isUnchecked() && !allowsUnchecked)
        .map(Verdict::explanation).collect(Collectors.joining("\n"));
    if (!failures.isEmpty()) {
      throw new AssertionError(failures);
    }
  }
}
