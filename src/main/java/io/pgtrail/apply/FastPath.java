package io.pgtrail.apply;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.pgtrail.change.Row;
import io.pgtrail.change.RowChange;
import io.pgtrail.trail.TrailRecord;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/**
 * Applies a run of changes to one table in a few statements: one DELETE, one UPDATE and one COPY
 * for its net effect. Every row count is checked. It says only whether it worked; if not, the
 * caller rolls it back, and the ordered path finds out why.
 */
final class FastPath {
  /**
   * Up to this many changes, statements that stay prepared beat those that are planned each time.
   */
  static final int FEW_CHANGES = 2;

  private final Connection connection;
  private final OrderedPath ordered;
  private final CopyRows copier;

  FastPath(Connection connection, OrderedPath ordered) {
    this.connection = connection;
    this.ordered = ordered;
    this.copier = new CopyRows(connection);
  }

  /** False if the target was not as the changes expect. */
  boolean apply(TablePlan plan, List<TrailRecord> changes) throws SQLException {
    int inserts = leadingInserts(plan, changes, 0);
    if (changes.size() <= FEW_CHANGES
        || inserts == changes.size()
        || plan.lookup() != TablePlan.Lookup.UNIQUE_KEY
        || plan.written().isEmpty()) {
      return applyUnfolded(plan, changes);
    }
    for (int next = 0; next < changes.size(); ) {
      NetEffect effect = NetEffect.of(plan, changes.subList(next, changes.size()));
      if (effect == null
          || !(effect.folded() <= FEW_CHANGES
              ? applyUnfolded(plan, changes.subList(next, next + effect.folded()))
              : apply(plan, effect))) {
        return false;
      }
      next += effect.folded();
    }
    return true;
  }

  private boolean apply(TablePlan plan, NetEffect effect) throws SQLException {
    return byKeys(plan, "SELECT count(*) FROM " + plan.target().only() + " t, ", effect.absent())
            == 0
        && byKeys(plan, "DELETE FROM " + plan.target().only() + " t USING ", effect.deleted())
            == effect.deleted().size()
        && update(plan, effect) == effect.updated().size()
        && (effect.inserted().isEmpty()
            || copier.copy(plan, effect.inserted()) == effect.inserted().size());
  }

  /** In the source's order, with each stretch of inserts as one COPY. */
  private boolean applyUnfolded(TablePlan plan, List<TrailRecord> changes) throws SQLException {
    for (int next = 0; next < changes.size(); ) {
      int inserts = leadingInserts(plan, changes, next);
      if (inserts <= FEW_CHANGES || plan.written().isEmpty()) {
        for (int end = next + Math.max(1, inserts); next < end; next++) {
          ordered.apply(plan, changes.get(next));
        }
        continue;
      }
      List<Row> rows = new ArrayList<>(inserts);
      for (int end = next + inserts; next < end; next++) {
        rows.add(((RowChange) changes.get(next).event()).newRow());
      }
      if (copier.copy(plan, rows) != inserts) {
        return false;
      }
    }
    return true;
  }

  private static int leadingInserts(TablePlan plan, List<TrailRecord> changes, int start) {
    int end = start;
    while (end < changes.size()
        && changes.get(end).event() instanceof RowChange change
        && change.kind() == RowChange.Kind.INSERT
        && plan.isComplete(change)) {
      end++;
    }
    return end - start;
  }

  private long byKeys(TablePlan plan, String head, List<Row> keys) throws SQLException {
    if (keys.isEmpty()) {
      return 0;
    }
    ArrayRows arrays = new ArrayRows();
    String match = matchKeys(plan, arrays, keys);
    return arrays.run(connection, head + arrays.relation() + " WHERE " + match);
  }

  /** One statement for all, so that no update can find a row that another has just moved. */
  private long update(TablePlan plan, NetEffect effect) throws SQLException {
    if (effect.updated().isEmpty()) {
      return 0;
    }
    List<Row> originals =
        effect.updated().stream().map(row -> requireNonNull(row.original())).toList();
    List<Row> rows = effect.updated().stream().map(NetEffect.Net::values).toList();
    ArrayRows arrays = new ArrayRows();
    StringBuilder match = new StringBuilder(matchKeys(plan, arrays, originals));
    List<String> assignments = new ArrayList<>();
    for (Field field : plan.written()) {
      int unchanged = countUnchanged(rows, field.index());
      if (unchanged == rows.size() || (!effect.changesKeys() && plan.key().contains(field))) {
        continue;
      }
      String value = arrays.values(rows, field.index());
      if (field.column().alwaysIdentity()) {
        // It cannot be set, so it has to be right already.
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
    return arrays.run(connection, head + arrays.relation() + " WHERE " + match);
  }

  private static int countUnchanged(List<Row> rows, int column) {
    int count = 0;
    for (Row row : rows) {
      count += row.isUnchanged(column) ? 1 : 0;
    }
    return count;
  }

  private static String matchKeys(TablePlan plan, ArrayRows arrays, List<Row> keys) {
    return plan.key().stream()
        .map(field -> plan.matches(field, arrays.values(keys, field.index())))
        .collect(joining(" AND "));
  }
}
