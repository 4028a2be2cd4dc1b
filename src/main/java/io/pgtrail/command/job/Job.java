package io.pgtrail.command.job;

import io.pgtrail.migrate.TaskLog;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A piece of work that the console has asked for on a pipeline, and how it stands.
 *
 * @param output what it has printed, which may quote keys of rows
 */
public record Job(
    Action action,
    TaskLog.Status status,
    Instant began,
    @Nullable Instant ended,
    List<String> output,
    @Nullable Failure failure) {

  /** What can be asked for. */
  public enum Action {
    SET_UP,
    VERIFY,
    REPAIR,
    RELOAD,
    CREATE_TABLES,
    ADD_TABLES,
    CHECK_CUTOVER,
    RESTART,
    APPLY_TRANSACTION,
    RESET_SLOT,
    REMOVE;

    /**
     * Returns the action that the remedy of an abend with this code names, or null if it takes a
     * person.
     */
    public static @Nullable Action remedyFor(String failure) {
      return Arrays.stream(Code.values())
          .filter(code -> failure.startsWith(code.id()))
          .findFirst()
          .map(
              code ->
                  switch (code) {
                    case ROW_MISSING, ROW_DUPLICATE -> REPAIR;
                    case TARGET_TABLE_MISSING -> CREATE_TABLES;
                    case BRAKED -> APPLY_TRANSACTION;
                    case SLOT_LOST, SLOT_MOVED -> RESET_SLOT;
                    default -> null;
                  })
          .orElse(null);
    }
  }

  /** Why it has failed. */
  public record Failure(String code, String problem, String remedy) {}

  Job ending(@Nullable Instant time, @Nullable Fault fault) {
    return new Job(
        action,
        fault == null ? TaskLog.Status.DONE : TaskLog.Status.FAILED,
        began,
        time,
        output,
        fault == null ? null : new Failure(fault.code().id(), fault.problem(), fault.remedy()));
  }

  public Job with(List<String> lines) {
    return new Job(action, status, began, ended, lines, failure);
  }
}
