package io.pgtrail.model;

import java.time.Instant;

/** Times as whole microseconds since 1970, which is PostgreSQL's resolution. */
public final class Micros {
  private Micros() {}

  public static long of(Instant time) {
    return time.getEpochSecond() * 1_000_000 + time.getNano() / 1000;
  }

  public static Instant toInstant(long micros) {
    return Instant.ofEpochSecond(micros / 1_000_000, micros % 1_000_000 * 1000);
  }
}
