package hepegg.driver.run;

/** A run passed one of the request's limits. */
public final class Stopped extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final String kind;

  Stopped(String kind, String message) {
    super(message);
    this.kind = kind;
  }

  public String kind() {
    return kind;
  }
}
