package io.pgtrail.mapping.expression;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;

/** A change that a rule cannot map, or is told to refuse. REPERROR knows it by its SQLSTATE. */
public final class RowRejected extends Fault {
  private final String state;

  public RowRejected(String state, String problem, String remedy) {
    super(Code.EXPRESSION_FAILED, problem, remedy);
    this.state = state;
  }

  public String state() {
    return state;
  }
}
