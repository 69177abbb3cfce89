package hepegg.driver;

import com.fasterxml.jackson.databind.JsonNode;
import hepegg.driver.base.BadRequest;
import hepegg.driver.base.Json;
import hepegg.driver.run.FiringLog;

/** One input line. */
record Request(JsonNode json) {
  private static final int DEFAULT_BUDGET = 10_000;
  private static final int DEFAULT_SECONDS = 60;
  private static final int DEFAULT_WARM_SECONDS = 60;

  String schema() {
    return json.hasNonNull("schema") ? Json.string(json, "schema") : "";
  }

  /** Plan JSON may be given as an object as well as in a string. */
  String plan() {
    return json.path("plan").isObject() ? json.get("plan").toString() : Json.string(json, "plan");
  }

  String program() {
    return json.hasNonNull("program") ? Json.string(json, "program") : "";
  }

  boolean wants(String key) {
    return Json.flag(json, key, false);
  }

  boolean flag(String key, boolean otherwise) {
    return Json.flag(json, key, otherwise);
  }

  FiringLog newLog(boolean tracing) {
    return new FiringLog(budget(), count("timeout", DEFAULT_SECONDS), tracing);
  }

  int budget() {
    return count("budget", DEFAULT_BUDGET);
  }

  int warmSeconds() {
    return count("warm_seconds", DEFAULT_WARM_SECONDS);
  }

  private int count(String key, int otherwise) {
    if (json.hasNonNull(key) && (!json.get(key).isInt() || json.get(key).intValue() < 0)) {
      throw new BadRequest("\"" + key + "\" must be a whole number");
    }
    return json.path(key).asInt(otherwise);
  }
}
