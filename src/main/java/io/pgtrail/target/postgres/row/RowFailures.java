package io.pgtrail.target.postgres.row;

import io.pgtrail.config.ErrorRules;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.postgres.Field;
import io.pgtrail.target.postgres.RightNeeded;
import io.pgtrail.target.postgres.TablePlan;
import java.sql.SQLException;
import java.util.List;

/** Words the ways in which one change can fail, each with the SQLSTATE that REPERROR goes by. */
record RowFailures(TablePlan plan, MappedChange mapped) {
  private static final String CARDINALITY_VIOLATION = "21000";
  private static final String AGAIN =
      " and start the Replicat again: it resumes at this transaction.";

  ChangeFailure incomplete() {
    String reason = "the source did not send all values that it needs";
    String remedy =
        "Run ADD TRANDATA %s ALLCOLS for later changes. To get past those in the trail, run VERIFY with REPAIR."
            .formatted(mapped.change().table().name());
    return of(new Fault(Code.ROW_INCOMPLETE, problem(reason), remedy), SqlFaults.WRONG_STATE);
  }

  ChangeFailure missing() {
    String problem = problem("the row is not on the target");
    String remedy = "Run VERIFY with REPAIR, or put the row there as it was before this change,";
    return of(new Fault(Code.ROW_MISSING, problem, remedy + AGAIN), ErrorRules.NO_ROW);
  }

  ChangeFailure ambiguous(long rows) {
    String problem = problem("the target has " + rows + " such rows");
    String remedy = "Remove all but one," + AGAIN;
    return of(new Fault(Code.ROW_DUPLICATE, problem, remedy), CARDINALITY_VIOLATION);
  }

  ChangeFailure conflict() {
    String problem = problem("the target's row is not as the source had it");
    String remedy =
        "Add RESOLVECONFLICT (%sROWEXISTS, ...) to the MAP, or run VERIFY with REPAIR; then start the Replicat again."
            .formatted(mapped.change().kind());
    return of(new Fault(Code.CONFLICT, problem, remedy), ErrorRules.NO_ROW);
  }

  /** Rethrows a transient error, which is not the fault of the change. */
  ChangeFailure refused(SQLException cause) throws SQLException {
    if (SqlFaults.isTransient(cause)) {
      throw cause;
    }
    String state = SqlFaults.state(cause);
    String problem = problem(SqlFaults.message(cause) + " (SQLSTATE " + state + ")");
    if (state.equals(ErrorRules.DUPLICATE)) {
      String remedy = "Run VERIFY with REPAIR, or remove the target's row that is in the way,";
      return of(new Fault(Code.ROW_DUPLICATE, problem, remedy + AGAIN, cause), state);
    }
    if (state.equals(SqlFaults.NO_RIGHT)) {
      throw new RightNeeded(
          of(new Fault(Code.RIGHT_MISSING, problem, "Grant that right," + AGAIN, cause), state),
          List.of(plan.target().name()),
          List.of("SELECT", "INSERT", "UPDATE", "DELETE"),
          Field.columnNames(plan.written()));
    }
    String remedy = "Change the target table so that it takes the row," + AGAIN;
    return of(new Fault(Code.ROW_REFUSED, problem, remedy, cause), state);
  }

  private String problem(String reason) {
    RowChange change = mapped.change();
    TableName source = change.table().name();
    TableName target = plan.target().name();
    String from = source.equals(target) ? "" : " (from " + source + ")";
    String key = plan.describeKey(change.oldRow());
    return change.kind() + " on " + target + from + " with " + key + " failed: " + reason + ".";
  }

  private ChangeFailure of(Fault fault, String state) {
    return new ChangeFailure(mapped.original(), fault, state);
  }
}
