package io.pgtrail.target.postgres.row;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.ErrorRules;
import io.pgtrail.config.Toggles;
import io.pgtrail.model.Code;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.postgres.ApplyErrorHandler;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.CollisionSwitch;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.Targets;
import io.pgtrail.trail.TrailRecord;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The ordered path, with the rules for what may be found on the target: collisions, conflicts and
 * errors.
 */
public final class CollisionHandler {
  private final ApplySession session;
  private final OrderedPath ordered;
  private final ApplyErrorHandler errorHandler;
  private final CollisionSwitch collisions;
  private final ConflictPath conflicts;

  public CollisionHandler(
      ApplySession session,
      OrderedPath ordered,
      ApplyErrorHandler errorHandler,
      CollisionSwitch collisions) {
    this.session = session;
    this.ordered = ordered;
    this.errorHandler = errorHandler;
    this.collisions = collisions;
    this.conflicts = new ConflictPath(session.connection(), ordered, errorHandler);
  }

  public void apply(TablePlan plan, TrailRecord record) throws SQLException {
    RowChange change = (RowChange) record.event();
    boolean handles = collisions.isOn(plan, change.table().name());
    if (!handles
        && plan.folds()
        && !plan.rule().toggles().has(Toggles.Toggle.INSERTMISSINGUPDATES)) {
      applyOnce(plan, record);
      return;
    }
    ChangeFailure failure = attempt(() -> applyOnce(plan, record));
    if (failure == null) {
      return;
    }
    Targets.Target target = errorHandler.targetOf(plan, record);
    List<RowChange> instead = instead(plan, change, failure, handles);
    if (instead != null) {
      ChangeFailure first = failure;
      failure =
          attempt(
              () -> {
                for (RowChange other : instead) {
                  applyOrOverwrite(plan, record.with(other), handles);
                }
              });
      // A row that is in the way under another key than the one we look by.
      failure = failure != null && failure.code() == Code.ROW_MISSING ? first : failure;
    }
    if (failure == null) {
      target.counter().count(ChangeCounters.Measure.COLLISIONS);
      if (requireNonNull(instead).isEmpty()) {
        passOver(target, record, change);
      }
    } else {
      target.counter().retract(change.kind());
      errorHandler.handle(target, failure);
    }
  }

  private void passOver(Targets.Target target, TrailRecord record, RowChange change) {
    target.counter().retract(change.kind());
    // A delete that finds no row leaves the table as the source has it.
    if (change.kind() == RowChange.Kind.UPDATE) {
      errorHandler.doubt(target, record);
    }
  }

  /** Gives the row of an insert's key its values, or inserts it if there is none. */
  public void overwrite(TablePlan plan, TrailRecord insert) throws SQLException {
    applyOrOverwrite(plan, insert, true);
  }

  private void applyOnce(TablePlan plan, TrailRecord record) throws SQLException {
    ConflictPlan rules = plan.conflicts();
    if (rules == null) {
      ordered.apply(plan, record);
    } else {
      conflicts.apply(plan, rules, record);
    }
  }

  /** What settles a collision; null if the failure is none that a rule settles. */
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

  private void applyOrOverwrite(TablePlan plan, TrailRecord record, boolean handles)
      throws SQLException {
    RowChange change = (RowChange) record.event();
    if (!handles
        || change.kind() != RowChange.Kind.INSERT
        || plan.lookup() == TablePlan.Lookup.WHOLE_ROW
        || attempt(() -> ordered.apply(plan, record.with(overwriting(change)))) != null) {
      ordered.apply(plan, record);
    }
  }

  private static RowChange overwriting(RowChange insert) {
    return new RowChange(RowChange.Kind.UPDATE, insert.table(), null, insert.newRow());
  }

  @FunctionalInterface
  private interface Step {
    void run() throws SQLException;
  }

  /** Null if it worked; else it has left no trace. */
  private @Nullable ChangeFailure attempt(Step step) throws SQLException {
    try {
      session.guarded(
          () -> {
            step.run();
            return true;
          });
      return null;
    } catch (ChangeFailure failure) {
      return failure;
    }
  }
}
