package io.pgtrail.apply;

import static java.util.Objects.requireNonNull;

import io.pgtrail.change.Row;
import io.pgtrail.change.RowChange;
import io.pgtrail.fault.Code;
import io.pgtrail.params.ErrorRules;
import io.pgtrail.params.Toggles;
import io.pgtrail.process.Tally;
import io.pgtrail.sink.ChangeFailure;
import io.pgtrail.trail.TrailRecord;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The ordered path, with the rules for what may be found on the target: collisions, conflicts and
 * errors.
 */
final class CarefulPath {
  private final ApplySession session;
  private final OrderedPath ordered;
  private final Setbacks setbacks;
  private final CollisionSwitch collisions;
  private final ConflictPath conflicts;

  CarefulPath(
      ApplySession session, OrderedPath ordered, Setbacks setbacks, CollisionSwitch collisions) {
    this.session = session;
    this.ordered = ordered;
    this.setbacks = setbacks;
    this.collisions = collisions;
    this.conflicts = new ConflictPath(session.connection(), ordered, setbacks);
  }

  void apply(TablePlan plan, TrailRecord record) throws SQLException {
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
    Targets.Target target = setbacks.targetOf(plan, record);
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
      target.counter().count(Tally.Measure.COLLISIONS);
      if (requireNonNull(instead).isEmpty()) {
        passOver(target, record, change);
      }
    } else {
      target.counter().retract(change.kind());
      setbacks.handle(target, failure);
    }
  }

  private void passOver(Targets.Target target, TrailRecord record, RowChange change) {
    target.counter().retract(change.kind());
    // A delete that finds no row leaves the table as the source has it.
    if (change.kind() == RowChange.Kind.UPDATE) {
      setbacks.doubt(target, record);
    }
  }

  /** Gives the row of an insert's key its values, or inserts it if there is none. */
  void overwrite(TablePlan plan, TrailRecord insert) throws SQLException {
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
