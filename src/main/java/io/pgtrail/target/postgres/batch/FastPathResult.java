package io.pgtrail.target.postgres.batch;

import io.pgtrail.target.postgres.TablePlan;

/**
 * Says how an attempt on the fast path has ended. Unless it is applied, the caller must roll back.
 *
 * @param detail names the table or the error. It holds no value of a row, since it is logged
 */
public record FastPathResult(Outcome outcome, String detail) {
  static final FastPathResult APPLIED = new FastPathResult(Outcome.APPLIED, "");

  public enum Outcome {
    APPLIED,
    /** A change lacks a value that applying it needs. */
    INCOMPLETE_CHANGE,
    /** The changes contradict each other, as two inserts of one key do. */
    CONTRADICTORY_CHANGES,
    /** The target has more or fewer of the rows than the changes expect. */
    WRONG_ROW_COUNT,
    /** A statement has failed. */
    STATEMENT_FAILED
  }

  public boolean isApplied() {
    return outcome == Outcome.APPLIED;
  }

  /** Ends an attempt from within its steps. It never leaves {@link FastPath#attempt}. */
  static final class Abort extends Exception {
    final FastPathResult result;

    Abort(Outcome outcome, TablePlan plan) {
      super(null, null, false, false);
      result = new FastPathResult(outcome, plan.target().name().toString());
    }
  }
}
