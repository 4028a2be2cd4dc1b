package io.pgtrail.support;

/**
 * The tests of size run smaller unless {@code -Dpgtrail.test.long=true} is given, as
 * scripts/long-tests does.
 */
public final class Scale {
  public static final boolean IS_LONG = Boolean.getBoolean("pgtrail.test.long");

  /** The tag of the tests that only scripts/long-tests runs. */
  public static final String LONG = "long";

  private Scale() {}

  public static int of(int full, int brief) {
    return IS_LONG ? full : brief;
  }
}
