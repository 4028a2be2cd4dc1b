package io.pgtrail.target.postgres;

import io.pgtrail.mapping.Renames;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Notices;
import io.pgtrail.model.SequenceValue;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.postgres.checkpoint.TargetFeeders;
import io.pgtrail.target.state.RecordedSource;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Gives the target's sequences the values of the source's. A sequence knows no rollback, and
 * repeating this is harmless.
 */
public record TargetSequences(
    ApplySession session, TableMap map, StateTable records, Notices notices) {
  /** The sequence that the mapped column owns, or else the one of the mapped name. */
  private static final String FIND =
      """
      WITH candidate(oid, rank) AS (
        SELECT objid, 1 FROM pg_depend JOIN pg_class t ON t.oid = refobjid JOIN pg_namespace n ON n.oid = relnamespace
        JOIN pg_attribute ON attrelid = t.oid AND attnum = refobjsubid
        WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype IN ('a', 'i') AND nspname = ? AND relname = ? AND attname = ?
        UNION ALL
        SELECT c.oid, 2 FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = ? AND relname = ?)
      SELECT c.oid::regclass::text AS name, seqstart, seqincrement, seqmin, seqmax, has_schema_privilege(relnamespace, 'USAGE')
        AND has_sequence_privilege(seqrelid, 'UPDATE') AND has_sequence_privilege(seqrelid, 'SELECT') AS allowed
      FROM candidate JOIN pg_sequence ON seqrelid = candidate.oid JOIN pg_class c ON c.oid = seqrelid ORDER BY rank LIMIT 1
      """;

  private record Found(
      String name, long start, long increment, long least, long most, boolean allowed) {
    static Found read(ResultSet row) throws SQLException {
      return new Found(
          row.getString("name"),
          row.getLong("seqstart"),
          row.getLong("seqincrement"),
          row.getLong("seqmin"),
          row.getLong("seqmax"),
          row.getBoolean("allowed"));
    }
  }

  private enum Move {
    FORWARD_ONLY,
    EITHER_WAY
  }

  /**
   * Moves sequences only forward, since a sample may be older than the target's value. A sequence
   * with another start or increment is left alone.
   */
  void advance(List<SequenceValue> values) throws SQLException {
    if (records.states().isCutOver()) {
      return;
    }
    for (SequenceValue value : values) {
      Found found = find(value);
      String problem =
          found == null || found.start() != value.start() || found.increment() != value.increment()
              ? null
              : set(found, value, Move.FORWARD_ONLY);
      if (problem != null) {
        notices.tell(Code.SEQUENCE_SKIPPED, problem);
      }
    }
  }

  /** Also moves a sequence back, unless other sources feed its table. Returns the problems met. */
  public List<String> setExactly(List<SequenceValue> values) throws SQLException {
    List<String> problems = new ArrayList<>();
    TargetFeeders feeders =
        records.feedersOf(
            values.stream()
                .map(this::ownerOf)
                .filter(Objects::nonNull)
                .map(TableMap.Route::target)
                .toList());
    for (SequenceValue value : values) {
      Found found = find(value);
      if (found != null) {
        TableMap.Route route = ownerOf(value);
        boolean shared =
            route != null
                && (map.otherFeeder(route, List.of(route.source())) != null
                    || feeders.other(route.target(), List.of(RecordedSource.of(0, route))) != null);
        Move move = shared ? Move.FORWARD_ONLY : Move.EITHER_WAY;
        Stream.ofNullable(set(found, value, move)).forEach(problems::add);
        session.commit();
      }
    }
    return problems;
  }

  private TableMap.@Nullable Route ownerOf(SequenceValue value) {
    return value.table() == null ? null : map.routeOf(value.table());
  }

  private @Nullable Found find(SequenceValue value) throws SQLException {
    TableMap.Route owner = ownerOf(value);
    if (owner != null
        && (owner.rule().toggles().writesHistory() || !owner.rule().conflicts().isEmpty())) {
      return null;
    }
    TableName table = owner == null ? new TableName("", "") : owner.target();
    TableName name = new Renames(map).mapped(value.name(), value.table());
    if (name == null) {
      return null;
    }
    Object[] names = {table.schema(), table.name(), value.column(), name.schema(), name.name()};
    return Sql.first(session.connection(), FIND, Found::read, names).orElse(null);
  }

  /** Returns null, or the reason why the sequence cannot be set. */
  private @Nullable String set(Found found, SequenceValue value, Move move) throws SQLException {
    if (!found.allowed()) {
      return "Sequence %1$s cannot be set. Have an administrator run: GRANT SELECT, UPDATE ON SEQUENCE %1$s TO %2$s;"
          .formatted(found.name(), session.endpoint().role());
    }
    if (value.lastValue() < found.least() || value.lastValue() > found.most()) {
      return "Sequence %s cannot be set, since %s stands outside its range. Widen it with ALTER SEQUENCE."
          .formatted(found.name(), value.name());
    }
    Sql.strings(
        session.connection(),
        "SELECT setval(tableoid, ?, ?) FROM %s WHERE ? OR (last_value::numeric * sign(?::int8)::int, is_called) < (?::numeric * sign(?::int8)::int, ?)"
            .formatted(found.name()),
        value.lastValue(),
        value.isCalled(),
        move == Move.EITHER_WAY,
        value.increment(),
        value.lastValue(),
        value.increment(),
        value.isCalled());
    return null;
  }
}
