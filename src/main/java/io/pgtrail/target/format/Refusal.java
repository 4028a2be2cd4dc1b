package io.pgtrail.target.format;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;

/**
 * A change that has no form in a format, or that a target does not take. REPERROR knows it by its
 * SQLSTATE.
 */
public final class Refusal extends Fault {
  private final String state;

  /** {@code reason} is a clause, which follows the table and the key. */
  public Refusal(String state, String reason, String remedy) {
    super(Code.EVENT_REFUSED, reason, remedy);
    this.state = state;
  }

  static Refusal notANumber() {
    return new Refusal(
        "22003",
        "it has a NaN or an infinity, for which the format has no number",
        "Add DECIMALSASTEXT to FORMAT.");
  }

  public String state() {
    return state;
  }
}
