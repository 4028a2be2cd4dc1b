package io.pgtrail.target;

/**
 * Says that a transaction has to wait. Its batch is rolled back and read again, and the sink then
 * holds it back.
 */
public final class Postponed extends RuntimeException {
  private final Hold hold;

  public Postponed(Hold hold) {
    super(hold.reason(), null, false, false);
    this.hold = hold;
  }

  public Hold hold() {
    return hold;
  }
}
