package hepegg.driver.base;

/** The request is at fault, not Calcite. */
public final class BadRequest extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public BadRequest(String message) {
    super(message);
  }

  /** Describes a failure by the first line of each distinct message in its chain of causes. */
  public static String describe(Throwable failure) {
    StringBuilder text = new StringBuilder();
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      String message = cause.getMessage() == null || cause.getMessage().isBlank()
          ? cause.getClass().getSimpleName()
          : cause.getMessage().strip().lines().findFirst().orElseThrow();
      if (text.indexOf(message) < 0) {
        text.append(text.isEmpty() ? "" : ": ").append(message);
      }
    }
    return text.toString();
  }
}
