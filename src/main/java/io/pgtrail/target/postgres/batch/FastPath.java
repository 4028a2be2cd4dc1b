package io.pgtrail.target.postgres.batch;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.CopyRows;
import io.pgtrail.target.postgres.Field;
import io.pgtrail.target.postgres.RightNeeded;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.row.OrderedPath;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/**
 * Applies a run of changes to one table in a few statements: one DELETE, one UPDATE and one COPY
 * for its net effect. Every row count is checked. It says only whether it worked; if not, the
 * caller rolls it back, and the ordered path finds out why.
 */
public final class FastPath {
  /**
   * Up to this many changes, statements that stay prepared beat those that are planned each time.
   */
  static final int FEW_CHANGES = 2;

  /**
   * A COPY takes two round trips of its own. Fewer rows go by an INSERT, along with other
   * statements.
   */
  private static final int MIN_COPIED = 500;

  /** Fewer rows gain nothing from being sorted by their keys. */
  private static final int MIN_SORTED = 256;

  /** Holds the row counts from which COPY and sorting are used, and whether latency is high. */
  public record Limits(int minCopied, int minSorted, boolean hasHighLatency) {
    public static Limits of(ApplySession session) {
      return new Limits(
          session.hasHighLatency() ? Integer.MAX_VALUE : MIN_COPIED,
          MIN_SORTED,
          session.hasHighLatency());
    }
  }

  /** Adds what finds these rows to the arrays, and returns the condition for it. */
  @FunctionalInterface
  interface Match {
    String of(ArrayRows arrays, List<Row> rows);
  }

  private final Connection connection;
  private final OrderedPath ordered;
  private final CopyRows copier;
  private final Statements statements;
  private final Limits limits;

  /** {@code ordered} takes the changes that are too few to fold. */
  public FastPath(Connection connection, OrderedPath ordered, Limits limits) {
    this.limits = limits;
    this.connection = connection;
    this.ordered = ordered;
    this.copier = new CopyRows(connection);
    this.statements = new Statements(connection, limits.hasHighLatency());
  }

  /** Returns false if the caller must roll back. A transient error is thrown, to be retried. */
  public boolean attempt(List<TableChanges> runs) throws SQLException {
    try (statements) {
      for (TableChanges run : runs) {
        if (!apply(run.plan(), run.changes())) {
          return false;
        }
      }
      return statements.finish();
    } catch (ChangeFailure | RightNeeded leftToOrderedPath) {
      return false;
    } catch (SQLException e) {
      if (SqlFaults.isTransient(e)) {
        throw e;
      }
      return false;
    }
  }

  /** Returns false if a row count was wrong. Some statements may still be unsent. */
  private boolean apply(TablePlan plan, List<MappedChange> changes) throws SQLException {
    boolean hasKey = plan.lookup() == TablePlan.Lookup.UNIQUE_KEY;
    if (changes.size() <= FEW_CHANGES
        || !(hasKey || plan.isUnindexed())
        || plan.written().isEmpty()) {
      return applyUnfolded(plan, changes);
    }
    List<Row> inserts = leadingInserts(plan, changes, 0);
    if (inserts.size() == changes.size()) {
      return insert(plan, inserts);
    }
    for (int next = 0; next < changes.size(); ) {
      List<MappedChange> rest = changes.subList(next, changes.size());
      int applied = hasKey ? applyByKey(plan, rest) : applyByCtid(plan, rest);
      if (applied == 0) {
        return false;
      }
      next += applied;
    }
    return true;
  }

  /** Returns how many of the changes it has applied; 0 if it failed. */
  private int applyByKey(TablePlan plan, List<MappedChange> changes) throws SQLException {
    NetEffect effect = NetEffect.of(plan, changes);
    if (effect == null) {
      return 0;
    }
    Match match =
        (arrays, keys) ->
            plan.key().stream()
                .map(field -> plan.matches(field, arrays.values(keys, field.index())))
                .collect(joining(" AND "));
    if (effect.folded() <= FEW_CHANGES) {
      return applyUnfolded(plan, changes.subList(0, effect.folded())) ? effect.folded() : 0;
    }
    int column = plan.key().get(0).index();
    expect("SELECT count(*) FROM " + plan.target().only() + " t, ", match, effect.absent(), 0);
    delete(plan, match, KeyOrder.sorted(effect.deleted(), row -> row, column, limits.minSorted()));
    update(
        plan,
        match,
        KeyOrder.sorted(
            effect.updated(), row -> requireNonNull(row.original()), column, limits.minSorted()),
        effect.changesKeys());
    return insert(plan, effect.inserted()) ? effect.folded() : 0;
  }

  private int applyByCtid(TablePlan plan, List<MappedChange> changes) throws SQLException {
    UnindexedEffect effect =
        statements.finish() ? UnindexedEffect.of(plan, changes, connection) : null;
    if (effect == null) {
      return 0;
    }
    delete(plan, UnindexedEffect.BY_CTID, effect.deleted);
    update(plan, UnindexedEffect.BY_CTID, effect.updated, true);
    return insert(plan, effect.inserted) ? effect.folded() : 0;
  }

  private boolean insert(TablePlan plan, List<Row> rows) throws SQLException {
    if (rows.size() >= limits.minCopied()
        || rows.stream().mapToLong(Row::valueBytes).sum() > statements.maxBytes()) {
      return statements.finish() && copier.copy(plan, rows) == rows.size();
    }
    if (!rows.isEmpty()) {
      ArrayRows arrays = new ArrayRows();
      String values =
          plan.written().stream()
              .map(field -> field.cast(arrays.values(rows, field.index())))
              .collect(joining(", "));
      statements.add(
          "INSERT INTO "
              + plan.target().name().sql()
              + plan.written().stream().map(Field::name).collect(joining(", ", " (", ")"))
              + " OVERRIDING SYSTEM VALUE SELECT "
              + values
              + " FROM "
              + arrays.relation(),
          arrays,
          rows.size());
    }
    return true;
  }

  private void delete(TablePlan plan, Match match, List<Row> rows) throws SQLException {
    expect("DELETE FROM " + plan.target().only() + " t USING ", match, rows, rows.size());
  }

  /** Applies changes in order, with each run of inserts as one statement. */
  private boolean applyUnfolded(TablePlan plan, List<MappedChange> changes) throws SQLException {
    for (int next = 0; next < changes.size(); ) {
      List<Row> inserts = leadingInserts(plan, changes, next);
      if (inserts.size() > FEW_CHANGES && !plan.written().isEmpty()) {
        if (!insert(plan, inserts)) {
          return false;
        }
        next += inserts.size();
      } else if (statements.finish()) {
        for (int end = next + Math.max(1, inserts.size()); next < end; next++) {
          ordered.apply(plan, changes.get(next));
        }
      } else {
        return false;
      }
    }
    return true;
  }

  private static List<Row> leadingInserts(TablePlan plan, List<MappedChange> changes, int start) {
    List<Row> rows = new ArrayList<>();
    for (int next = start;
        next < changes.size()
            && changes.get(next).change().kind() == RowChange.Kind.INSERT
            && plan.isComplete(changes.get(next).change());
        next++) {
      rows.add(changes.get(next).change().newRow());
    }
    return rows;
  }

  private void expect(String head, Match finder, List<Row> keys, long found) throws SQLException {
    if (!keys.isEmpty()) {
      ArrayRows arrays = new ArrayRows();
      String match = finder.of(arrays, keys);
      statements.add(head + arrays.relation() + " WHERE " + match, arrays, found);
    }
  }

  /** Updates by one statement, so that no update finds a row whose key another has just changed. */
  private void update(
      TablePlan plan, Match finder, List<NetEffect.Net> updated, boolean changesKeys)
      throws SQLException {
    if (updated.isEmpty()) {
      return;
    }
    List<Row> originals = updated.stream().map(row -> requireNonNull(row.original())).toList();
    List<Row> rows = updated.stream().map(NetEffect.Net::values).toList();
    ArrayRows arrays = new ArrayRows();
    StringBuilder match = new StringBuilder(finder.of(arrays, originals));
    List<String> assignments = new ArrayList<>();
    List<Row> incomplete = rows.stream().filter(Row::hasUnchanged).toList();
    for (Field field : plan.written()) {
      int unchanged = countUnchanged(incomplete, field.index());
      if (unchanged == rows.size() || (!changesKeys && plan.key().contains(field))) {
        continue;
      }
      String value = arrays.values(rows, field.index());
      if (field.column().alwaysIdentity()) {
        // UPDATE cannot set a GENERATED ALWAYS identity, so the value must match already.
        match.append(" AND ").append(field.equalTo(value));
      } else if (unchanged == 0) {
        assignments.add(field.name() + " = " + field.cast(value));
      } else {
        assignments.add(
            field.name()
                + " = CASE WHEN "
                + arrays.unchanged(rows, field.index())
                + " THEN t."
                + field.name()
                + " ELSE "
                + field.cast(value)
                + " END");
      }
    }
    String head =
        assignments.isEmpty()
            ? "SELECT count(*) FROM " + plan.target().only() + " t, "
            : "UPDATE "
                + plan.target().only()
                + " t SET "
                + String.join(", ", assignments)
                + " FROM ";
    statements.add(head + arrays.relation() + " WHERE " + match, arrays, rows.size());
  }

  private static int countUnchanged(List<Row> rows, int column) {
    int count = 0;
    for (Row row : rows) {
      count += row.isUnchanged(column) ? 1 : 0;
    }
    return count;
  }
}
