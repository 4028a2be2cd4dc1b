package io.pgtrail.target.format;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;

/** A format cannot represent a change, or a target rejects it. REPERROR matches the SQLSTATE. */
public final class Refusal extends Fault {
  private final String state;

  /** {@code reason} is a clause that completes "... cannot be sent: ". */
  public Refusal(String state, String reason, String remedy) {
    super(Code.EVENT_REFUSED, reason, remedy);
    this.state = state;
  }

  public String state() {
    return state;
  }
}
