package io.pgtrail.mapping;

import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;

/** A change that a rule cannot map, or is told to refuse. REPERROR knows it by its SQLSTATE. */
public final class RowRejected extends Fault {
  private final String state;

  RowRejected(String state, String problem, String remedy) {
    super(Code.EXPRESSION_FAILED, problem, remedy);
    this.state = state;
  }

  public String state() {
    return state;
  }
}
