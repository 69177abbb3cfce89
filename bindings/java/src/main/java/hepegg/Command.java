package hepegg;

import com.fasterxml.jackson.databind.JsonNode;
import hepegg.driver.base.Json;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Runs the hepegg command: the system property hepegg.bin, HEPEGG_BIN, or that on the PATH. */
final class Command {
  private static final String MESSAGES = "messages";
  private static final int BAD_INPUT = 2;
  private static final int UNDECIDED = 3;

  private Command() {
  }

  /** Runs it in a folder that has these files. {@code host} answers its requests to try a rule. */
  static List<Verdict> run(List<String> arguments, Map<String, String> files,
      UnaryOperator<JsonNode> host) {
    try {
      Path folder = Files.createTempDirectory("hepegg");
      try {
        for (Map.Entry<String, String> file : files.entrySet()) {
          Files.writeString(folder.resolve(file.getKey()), file.getValue());
        }
        return converse(start(arguments, folder), folder, host);
      } finally {
        for (String name : files.keySet()) {
          Files.deleteIfExists(folder.resolve(name));
        }
        Files.deleteIfExists(folder.resolve(MESSAGES));
        Files.delete(folder);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Process start(List<String> arguments, Path folder) {
    String name =
        System.getProperty("hepegg.bin", System.getenv().getOrDefault("HEPEGG_BIN", "hepegg"));
    Path program = Path.of(name);
    List<String> command = new ArrayList<>(arguments);
    command.add(0, program.getParent() == null ? name : program.toAbsolutePath().toString());
    try {
      return new ProcessBuilder(command).directory(folder.toFile())
          .redirectError(folder.resolve(MESSAGES).toFile()).start();
    } catch (IOException e) {
      throw new IllegalStateException("cannot start `" + name + "`: put hepegg on the PATH, or "
          + "name it in the system property hepegg.bin or in HEPEGG_BIN", e);
    }
  }

  private static List<Verdict> converse(Process process, Path folder, UnaryOperator<JsonNode> host)
      throws IOException {
    List<Verdict> verdicts = new ArrayList<>();
    try (BufferedReader lines = process.inputReader(StandardCharsets.UTF_8);
        Writer answers = process.outputWriter(StandardCharsets.UTF_8)) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        JsonNode json = Json.parse("hepegg's output", line);
        if (json.has("apply")) {
          answers.write(host.apply(json) + "\n");
          answers.flush();
        } else {
          verdicts.add(Verdict.of(json));
        }
      }
      int status = process.onExit().join().exitValue();
      if (status == BAD_INPUT || status > UNDECIDED || verdicts.isEmpty()) {
        throw new IllegalStateException("hepegg failed with status " + status + ":\n"
            + Files.readString(folder.resolve(MESSAGES)));
      }
      return verdicts;
    } finally {
      process.destroy();
    }
  }
}
