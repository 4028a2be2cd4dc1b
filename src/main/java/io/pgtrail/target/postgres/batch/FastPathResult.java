package io.pgtrail.target.postgres.batch;

import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.target.postgres.TablePlan;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Says how an attempt on the fast path has ended. Unless it is applied, the caller must roll back.
 *
 * @param table the first that has failed; null if none has
 * @param state the SQLSTATE of a failed statement, or empty. The message may hold a row's values,
 *     and results are logged
 */
public record FastPathResult(Outcome outcome, @Nullable TableName table, String state) {
  static final FastPathResult APPLIED = new FastPathResult(Outcome.APPLIED, null, "");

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

  static FastPathResult failed(Outcome outcome, TablePlan plan) {
    return new FastPathResult(outcome, plan.target().name(), "");
  }

  /** Rethrows a transient error, which is not the fault of the changes. */
  static FastPathResult failed(SQLException cause, TablePlan plan) throws SQLException {
    if (SqlFaults.isTransient(cause)) {
      throw cause;
    }
    return new FastPathResult(
        Outcome.STATEMENT_FAILED, plan.target().name(), SqlFaults.state(cause));
  }

  public boolean isApplied() {
    return outcome == Outcome.APPLIED;
  }

  /** Ends an attempt from within its steps. It never leaves {@link FastPath}. */
  static final class Abort extends Exception {
    final FastPathResult result;

    Abort(FastPathResult result) {
      super(null, null, false, false);
      this.result = result;
    }

    Abort(Outcome outcome, TablePlan plan) {
      this(failed(outcome, plan));
    }
  }
}
