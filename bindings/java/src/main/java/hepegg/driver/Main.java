package hepegg.driver;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.TimeZone;

/** Answers JSON lines on standard input, one at a time, until it ends. */
public final class Main {
  /** Calcite recurses over a plan's depth, and over the firings of a depth-first run. */
  private static final long STACK_BYTES = 64L << 20;

  private Main() {
  }

  public static void main(String[] arguments) {
    // Folded constants must not depend on the machine.
    TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
    System.getProperties().putIfAbsent("org.slf4j.simpleLogger.defaultLogLevel", "off");
    new Thread(null, Main::serve, "driver", STACK_BYTES).start();
  }

  private static void serve() {
    PrintStream answers = new PrintStream(System.out, false, StandardCharsets.UTF_8);
    // Nothing that a library prints may pass for an answer.
    System.setOut(System.err);
    new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).lines()
        .filter(line -> !line.isBlank())
        .forEach(line -> {
          answers.println(Driver.answer(line));
          answers.flush();
        });
  }
}
