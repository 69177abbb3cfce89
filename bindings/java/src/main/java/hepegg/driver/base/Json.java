package hepegg.driver.base;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** The one JSON mapper. Decimals keep their digits and their scale. */
public final class Json {
  public static final JsonNodeFactory NODES = new JsonNodeFactory(true);
  /** A large plan arrives as one string, far past Jackson's default limit. */
  private static final StreamReadConstraints LIMITS =
      StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE).build();
  public static final ObjectMapper MAPPER = JsonMapper
      .builder(JsonFactory.builder().streamReadConstraints(LIMITS).build())
      .nodeFactory(NODES)
      .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
      .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
      .build();

  private Json() {
  }

  public static JsonNode parse(String what, String text) {
    try {
      return MAPPER.readTree(text);
    } catch (JsonProcessingException e) {
      throw new BadRequest(what + " is not JSON: " + e.getMessage().replace('\n', ' '));
    }
  }

  public static ObjectNode object() {
    return NODES.objectNode();
  }

  public static <T> ArrayNode array(Iterable<T> items, Function<T, JsonNode> write) {
    ArrayNode array = NODES.arrayNode();
    items.forEach(item -> array.add(write.apply(item)));
    return array;
  }

  public static ArrayNode integers(Iterable<Integer> items) {
    return array(items, item -> NODES.numberNode(item));
  }

  public static ArrayNode strings(Iterable<String> items) {
    return array(items, NODES::textNode);
  }

  /** Reads the items of an array; an absent one has none. */
  public static <T> List<T> list(JsonNode array, Function<JsonNode, T> read) {
    if (!array.isArray() && !array.isMissingNode() && !array.isNull()) {
      throw new BadRequest("expected an array, found " + array);
    }
    List<T> items = new ArrayList<>();
    array.forEach(item -> items.add(read.apply(item)));
    return items;
  }

  public static JsonNode get(JsonNode object, String key) {
    if (!object.hasNonNull(key)) {
      throw new BadRequest("\"" + key + "\" is missing");
    }
    return object.get(key);
  }

  public static int integer(JsonNode value) {
    if (!value.isInt()) {
      throw new BadRequest("expected an integer, found " + value);
    }
    return value.intValue();
  }

  public static String string(JsonNode value) {
    if (!value.isTextual()) {
      throw new BadRequest("expected a string, found " + value);
    }
    return value.textValue();
  }

  public static String string(JsonNode object, String key) {
    return string(get(object, key));
  }

  public static boolean flag(JsonNode object, String key, boolean otherwise) {
    if (object.hasNonNull(key) && !object.get(key).isBoolean()) {
      throw new BadRequest("\"" + key + "\" must be true or false");
    }
    return object.path(key).asBoolean(otherwise);
  }

  public static <E extends Enum<E>> E constant(JsonNode value, Class<E> type) {
    String name = string(value);
    return Stream.of(type.getEnumConstants())
        .filter(constant -> constant.name().equalsIgnoreCase(name))
        .findFirst()
        .orElseThrow(() -> new BadRequest("unknown " + type.getSimpleName() + " " + value));
  }
}
