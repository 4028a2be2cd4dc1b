package io.pgtrail.target.postgres.row;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.ErrorRules;
import io.pgtrail.config.Toggles;
import io.pgtrail.model.Code;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.Rejections;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.CollisionSwitch;
import io.pgtrail.target.postgres.TablePlan;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The ordered path, with the rules for what may be found on the target: collisions, conflicts and
 * errors.
 */
public record CollisionHandler(
    ApplySession session,
    OrderedPath ordered,
    Rejections rejections,
    CollisionSwitch collisions,
    ConflictPath conflicts) {
  public void apply(TablePlan plan, MappedChange mapped) throws SQLException {
    RowChange change = mapped.change();
    boolean handles = collisions.isOn(plan, change.table().name());
    if (!handles
        && plan.stopsAtErrors()
        && !plan.rule().toggles().has(Toggles.Toggle.INSERTMISSINGUPDATES)) {
      applyOnce(plan, mapped);
      return;
    }
    ChangeFailure failure = attempt(() -> applyOnce(plan, mapped));
    if (failure == null) {
      return;
    }
    ChangeCounters.Counter counter = mapped.destination().counter();
    List<RowChange> instead = instead(plan, change, failure, handles);
    if (instead != null) {
      ChangeFailure first = failure;
      failure =
          attempt(
              () -> {
                for (RowChange other : instead) {
                  applyOrOverwrite(plan, mapped.with(other), handles);
                }
              });
      // The duplicate is on another unique index, so the first error is the one to report.
      failure = failure != null && failure.code() == Code.ROW_MISSING ? first : failure;
    }
    if (failure == null) {
      counter.count(ChangeCounters.Measure.COLLISIONS);
      if (requireNonNull(instead).isEmpty()) {
        passOver(mapped);
      }
    } else {
      counter.retract(change.kind());
      rejections.reject(mapped.destination(), mapped.transaction(), failure);
    }
  }

  private void passOver(MappedChange mapped) {
    mapped.destination().counter().retract(mapped.change().kind());
    // A delete that finds no row leaves the table as the source has it.
    if (mapped.change().kind() == RowChange.Kind.UPDATE) {
      rejections.doubt(mapped);
    }
  }

  public void overwrite(TablePlan plan, MappedChange insert) throws SQLException {
    applyOrOverwrite(plan, insert, true);
  }

  private void applyOnce(TablePlan plan, MappedChange mapped) throws SQLException {
    ConflictPlan rules = plan.conflicts();
    if (rules == null) {
      ordered.apply(plan, mapped);
    } else {
      conflicts.apply(plan, rules, mapped);
    }
  }

  /** Returns the changes to apply instead, or null if no collision rule covers the failure. */
  private static @Nullable List<RowChange> instead(
      TablePlan plan, RowChange change, ChangeFailure failure, boolean handles) {
    boolean missing = failure.code() == Code.ROW_MISSING;
    boolean duplicate = failure.state().equals(ErrorRules.DUPLICATE);
    if (change.kind() != RowChange.Kind.UPDATE) {
      return !handles
          ? null
          : missing ? List.of() : duplicate ? List.of(overwriting(change)) : null;
    }
    Row row = plan.newRowWithKey(change.completed());
    boolean movesKey =
        plan.key().stream().anyMatch(field -> !row.sameAt(field.index(), change.oldRow()));
    RowChange insert = new RowChange(RowChange.Kind.INSERT, change.table(), null, row);
    if (missing
        && (plan.rule().toggles().has(Toggles.Toggle.INSERTMISSINGUPDATES)
            || (handles && movesKey))) {
      return List.of(insert);
    }
    if (handles && duplicate && movesKey) {
      return List.of(
          new RowChange(RowChange.Kind.DELETE, change.table(), change.oldRow(), null),
          overwriting(insert));
    }
    return handles && missing ? List.of() : null;
  }

  private void applyOrOverwrite(TablePlan plan, MappedChange mapped, boolean handles)
      throws SQLException {
    RowChange change = mapped.change();
    if (!handles
        || change.kind() != RowChange.Kind.INSERT
        || plan.lookup() == TablePlan.Lookup.WHOLE_ROW
        || attempt(() -> ordered.apply(plan, mapped.with(overwriting(change)))) != null) {
      ordered.apply(plan, mapped);
    }
  }

  private static RowChange overwriting(RowChange insert) {
    return new RowChange(RowChange.Kind.UPDATE, insert.table(), null, insert.newRow());
  }

  /** Runs the step under a savepoint. Returns its failure after a rollback, or else null. */
  private @Nullable ChangeFailure attempt(ApplySession.Step step) throws SQLException {
    try {
      session.runGuarded(step);
      return null;
    } catch (ChangeFailure failure) {
      return failure;
    }
  }
}
