package io.pgtrail.support;

import org.opentest4j.TestAbortedException;

/**
 * The only reasons for which a complete run may skip a test: each needs another PostgreSQL version,
 * or another way to run the servers, so no one run can meet them all.
 */
public enum Needs {
  SERVERS_OUTSIDE_CONTAINERS("servers that reach each other, which those in containers do not"),

  UNREPORTED_ROLLBACK("a PostgreSQL version that streams rows and never reports their rollback");

  /** Ends a test as skipped. */
  static final class Unmet extends TestAbortedException {
    private Unmet(String message) {
      super(message);
    }
  }

  private final String description;

  Needs(String description) {
    this.description = description;
  }

  /** Skips the rest of the test unless the need is met. */
  public void assume(boolean isMet) {
    if (!isMet) {
      throw new Unmet("it needs " + description);
    }
  }
}
