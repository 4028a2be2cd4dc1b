package io.pgtrail.migrate.load;

import io.pgtrail.mapping.Fidelity;
import io.pgtrail.migrate.load.LoadOrder.Existing;
import io.pgtrail.model.Lsn;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Decides what a load does with a table, for every kind of target. It reads and writes nothing.
 *
 * @param keptFrom the tables that were loaded at or after this LSN are not loaded again; null if
 *     all are
 */
record LoadPlanner(Existing existing, @Nullable Lsn keptFrom) {
  /**
   * All that is known of a table; {@code hasSecondFeeder} if another Replicat brings the same rows
   * into it.
   */
  record Facts(
      TableRecord record,
      boolean exists,
      boolean hasRows,
      Fidelity fidelity,
      boolean hasSecondFeeder) {}

  enum Step {
    /** It is loaded already, or gets no rows. */
    SKIP,
    /** It is a history that has this source's rows, which no snapshot can mend. */
    LEAVE_HISTORY,
    REFUSE_ROWS,
    REFUSE_SECOND_FEEDER,
    REFUSE_RETIRED,
    /** The other Replicat is retired from it, and it is planned again. */
    TAKE_OVER,
    /** It is made, and gets no rows. */
    CREATE,
    /** It is emptied, and filled in slices that commit by themselves. */
    COPY,
    /** It gets the rows in one transaction, beside others that are not this source's. */
    ADD,
    /** It has rows that may be this source's, and gets the difference in one transaction. */
    MERGE
  }

  /** A load that finds only some tables loaded resumes an interrupted one, and skips those. */
  static LoadPlanner of(Existing existing, List<TableRecord> selected) {
    return new LoadPlanner(
        existing,
        switch (existing) {
          case REFUSE ->
              selected.stream().allMatch(record -> isLoaded(record) && !record.isUnfinished())
                  ? null
                  : Lsn.ZERO;
          case KEEP_LOADED -> Lsn.ZERO;
          case REPLACE ->
              selected.stream()
                  .map(TableRecord::state)
                  .filter(state -> state.needsLoadFor(TableState.Cause.LOAD_FAILED))
                  .map(state -> ((TableState.NeedsLoad) state).since())
                  .filter(since -> since.isAfter(Lsn.ZERO))
                  .max(Comparator.naturalOrder())
                  .orElse(null);
          case REPAIR, RELOAD -> null;
        });
  }

  /** For the later rounds of a load, which may meet tables that DDL has brought meanwhile. */
  LoadPlanner resuming() {
    return existing.allowsRows() ? this : new LoadPlanner(existing, Lsn.ZERO);
  }

  Step plan(Facts table) {
    TableRecord record = table.record();
    Fidelity fidelity = table.fidelity();
    if (record.state() instanceof TableState.Retired) {
      return Step.REFUSE_RETIRED;
    }
    if (table.exists() && isKept(record)) {
      return Step.SKIP;
    }
    if (!fidelity.takesRows()) {
      return table.exists() && record.state().streams() ? Step.SKIP : Step.CREATE;
    }
    if (table.hasSecondFeeder()) {
      return existing == Existing.REPLACE ? Step.TAKE_OVER : Step.REFUSE_SECOND_FEEDER;
    }
    if (!table.hasRows()) {
      return fidelity.isShared() ? Step.ADD : Step.COPY;
    }
    return existing.allowsRows() || wasOrdered(record.state())
        ? planForRows(record, fidelity)
        : Step.REFUSE_ROWS;
  }

  private Step planForRows(TableRecord record, Fidelity fidelity) {
    if (record.contents() == TableRecord.Contents.TO_BE_REPLACED && !fidelity.isShared()) {
      return Step.COPY;
    }
    boolean mayBeOurs = existing.repairs() || record.contents() != TableRecord.Contents.FOREIGN;
    if (fidelity.isHistory()) {
      return mayBeOurs ? Step.LEAVE_HISTORY : Step.ADD;
    }
    if (fidelity.isShared()) {
      return mayBeOurs ? Step.MERGE : Step.ADD;
    }
    return existing == Existing.REPLACE && !fidelity.keepsDeletedRows() ? Step.COPY : Step.MERGE;
  }

  /** Whether rows that the source does not have stay in a table that is merged. */
  static boolean keepsExtraRows(Existing existing, Fidelity fidelity) {
    return existing == Existing.RELOAD ? fidelity.isArchive() : fidelity.keepsDeletedRows();
  }

  /** Returns whether a topic or file, whose rows cannot be inspected, gets a truncate first. */
  static boolean emptiesTopic(Existing existing, List<TableRecord> records) {
    return existing == Existing.REPLACE
        || records.stream()
            .anyMatch(record -> record.contents() == TableRecord.Contents.TO_BE_REPLACED);
  }

  /** Returns true if an earlier load or DDL has already allowed the rows to be replaced. */
  static boolean wasOrdered(TableState state) {
    return state.isOwnedByLoad()
        || state.needsLoadFor(TableState.Cause.LOAD_FAILED)
        || state.needsLoadFor(TableState.Cause.REWRITTEN);
  }

  private boolean isKept(TableRecord record) {
    if (keptFrom == null || !record.state().streams() || record.state().from().isBefore(keptFrom)) {
      return false;
    }
    return isLoaded(record)
        || record.isUnfinished()
        || (existing == Existing.KEEP_LOADED && record.contents() == TableRecord.Contents.OURS);
  }

  private static boolean isLoaded(TableRecord record) {
    return record.state() instanceof TableState.Live
        || (record.state().streams() && record.state().from().isAfter(Lsn.ZERO));
  }
}
