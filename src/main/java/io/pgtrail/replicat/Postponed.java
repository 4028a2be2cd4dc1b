package io.pgtrail.replicat;

/** A batch must be rolled back and read again, because what it may apply has changed. */
final class Postponed extends RuntimeException {
  Postponed() {
    super(null, null, false, false);
  }
}
