package hepegg.driver;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import hepegg.driver.base.Json;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/** Talks to the built jar, with the cases of src/test/resources. */
class DriverIT {
  private static final Path RESOURCES = Path.of("src/test/resources");

  private static Process driver;
  private static Writer requests;
  private static BufferedReader answers;

  @BeforeAll static void start() throws IOException {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    driver = new ProcessBuilder(java, "-jar", System.getProperty("driver.jar"))
        .redirectError(ProcessBuilder.Redirect.INHERIT).start();
    requests = driver.outputWriter(StandardCharsets.UTF_8);
    answers = driver.inputReader(StandardCharsets.UTF_8);
  }

  @AfterAll static void stop() throws IOException, InterruptedException {
    requests.close();
    assertEquals(0, driver.waitFor());
  }

  @TestFactory List<DynamicTest> answersAsExpected() throws IOException {
    JsonNode file = yaml("answers.yaml");
    return Json.list(file.get("cases"), item -> DynamicTest.dynamicTest(name(item), () -> {
      ObjectNode request = withSchema(item);
      request.put("program",
          (item.has("toy") ? file.get("toy").asText() : "") + item.path("program").asText());
      JsonNode answer = ask(request.toString());
      item.get("expect").fields().forEachRemaining(expected -> assertEquals(
          expected.getValue(), answer.get(expected.getKey()), name(item) + ": " + answer));
    }));
  }

  @TestFactory List<DynamicTest> plansSurviveJson() throws IOException {
    return Json.list(yaml("round-trips.yaml"), item -> DynamicTest.dynamicTest(name(item), () -> {
      ObjectNode request = withSchema(item).put("json", true).put("types", true);
      JsonNode first = ask(request.toString());
      assertFalse(first.has("error"), first.toString());
      String json = first.get("plan_json").asText();
      item.path("mentions").forEach(word -> assertTrue(json.contains(word.asText()), json));
      JsonNode second = ask(request.put("plan", json).put("program", "").toString());
      for (String form : List.of("", "_types", "_json")) {
        assertEquals(first.get("plan" + form), second.get("before" + form), second.toString());
      }
    }));
  }

  @Test void badLineFailsAlone() throws IOException {
    assertEquals("request", ask("{\"name\":").get("kind").asText());
    assertEquals("a\n", ask("{\"plan\":\"a\",\"program\":\"operator a 0\"}").get("plan").asText());
  }

  private static ObjectNode withSchema(JsonNode item) throws IOException {
    ObjectNode request = item.deepCopy();
    return item.has("schema")
        ? request : request.put("schema", Files.readString(RESOURCES.resolve("schema.sql")));
  }

  private static String name(JsonNode item) {
    return item.get("name").asText();
  }

  private static JsonNode yaml(String file) throws IOException {
    return new YAMLMapper().readTree(RESOURCES.resolve(file).toFile());
  }

  private static JsonNode ask(String line) throws IOException {
    requests.write(line + "\n");
    requests.flush();
    return Json.parse("the answer", answers.readLine());
  }
}
