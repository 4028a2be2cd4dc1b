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
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Gives the target's sequences the values of the source's. A sequence knows no rollback, and
 * repeating this is harmless.
 */
public record TargetSequences(
    ApplySession session, TableMap map, StateTable records, Notices notices) {
  /**
   * Each sequence stays locked until the commit, and the server has room for only so many locks.
   */
  private static final int PER_TRANSACTION = 200;

  /** The sequence that the mapped column owns, or else the one of the mapped name. */
  private static final String FIND =
      """
      SELECT place, c.oid::regclass::text AS name, seqstart, seqincrement, seqmin, seqmax, has_schema_privilege(relnamespace, 'USAGE')
        AND has_sequence_privilege(seqrelid, 'UPDATE') AND has_sequence_privilege(seqrelid, 'SELECT') AS allowed
      FROM unnest(?::text[], ?::text[], ?::text[], ?::text[], ?::text[]) WITH ORDINALITY wanted(table_schema, table_name, owner, schema, name, place),
      LATERAL (
        SELECT * FROM (
          SELECT objid, 1 FROM pg_depend JOIN pg_class t ON t.oid = refobjid JOIN pg_namespace n ON n.oid = relnamespace
          JOIN pg_attribute ON attrelid = t.oid AND attnum = refobjsubid
          WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype IN ('a', 'i')
            AND nspname = table_schema AND relname = table_name AND attname = owner
          UNION ALL
          SELECT c.oid, 2 FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = schema AND relname = name
        ) candidate(oid, rank) JOIN pg_sequence ON seqrelid = oid ORDER BY rank LIMIT 1) found,
      LATERAL (SELECT oid, relnamespace FROM pg_class WHERE oid = seqrelid OFFSET 0) c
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

  /** Whether a sequence may be set back. */
  public enum Move {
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
    StringJoiner statements = new StringJoiner("; ");
    find(values)
        .forEach(
            (value, found) -> {
              if (found.start() == value.start() && found.increment() == value.increment()) {
                String problem = obstacle(found, value);
                if (problem == null) {
                  statements.add(setting(found, value, Move.FORWARD_ONLY));
                } else {
                  notices.tell(Code.SEQUENCE_SKIPPED, problem);
                }
              }
            });
    Sql.execute(session.connection(), statements.toString());
  }

  /** Returns why any of these could not be set. It changes nothing. */
  public List<String> obstacles(List<SequenceValue> values) throws SQLException {
    return find(values).entrySet().stream()
        .map(each -> obstacle(each.getValue(), each.getKey()))
        .filter(Objects::nonNull)
        .sorted()
        .toList();
  }

  /**
   * Sets the sequences and commits. One whose table other sources feed is never moved back. Returns
   * the problems met.
   */
  public List<String> set(List<SequenceValue> values, Move move) throws SQLException {
    List<String> problems = new ArrayList<>();
    List<String> statements = new ArrayList<>();
    TargetFeeders feeders =
        records.feedersOf(
            values.stream()
                .map(this::ownerOf)
                .filter(Objects::nonNull)
                .map(TableMap.Route::target)
                .toList());
    Map<SequenceValue, Found> all = find(values);
    for (SequenceValue value : values) {
      Found found = all.get(value);
      String problem = found == null ? null : obstacle(found, value);
      if (problem != null) {
        problems.add(problem);
      } else if (found != null) {
        TableMap.Route route = ownerOf(value);
        boolean shared =
            route != null
                && (map.otherFeeder(route, List.of(route.source())) != null
                    || feeders.other(route.target(), List.of(RecordedSource.of(0, route))) != null);
        statements.add(setting(found, value, shared ? Move.FORWARD_ONLY : move));
      }
    }
    for (int start = 0; start < statements.size(); start += PER_TRANSACTION) {
      Sql.execute(
          session.connection(),
          String.join(
              "; ",
              statements.subList(start, Math.min(statements.size(), start + PER_TRANSACTION))));
      session.commit();
    }
    return problems;
  }

  private TableMap.@Nullable Route ownerOf(SequenceValue value) {
    return value.table() == null ? null : map.routeOf(value.table());
  }

  /** Looks all up in one query, since rows wait meanwhile. */
  private Map<SequenceValue, Found> find(List<SequenceValue> values) throws SQLException {
    List<SequenceValue> sought = new ArrayList<>();
    List<String[]> names = new ArrayList<>();
    for (SequenceValue value : values) {
      TableMap.Route owner = ownerOf(value);
      TableName name = new Renames(map).mapped(value.name(), value.table());
      if (name != null
          && (owner == null
              || (!owner.rule().toggles().writesHistory() && owner.rule().conflicts().isEmpty()))) {
        TableName table = owner == null ? new TableName("", "") : owner.target();
        sought.add(value);
        names.add(
            new String[] {
              table.schema(), table.name(), value.column(), name.schema(), name.name()
            });
      }
    }
    Object[] columns =
        IntStream.range(0, 5)
            .mapToObj(column -> names.stream().map(each -> each[column]).toArray(String[]::new))
            .toArray();
    return Sql.map(
        session.connection(),
        FIND,
        row -> sought.get(row.getInt("place") - 1),
        Found::read,
        columns);
  }

  /** Returns null, or the reason why the sequence cannot be set. */
  private @Nullable String obstacle(Found found, SequenceValue value) {
    if (!found.allowed()) {
      return "Sequence %1$s cannot be set. Have an administrator run: GRANT SELECT, UPDATE ON SEQUENCE %1$s TO %2$s;"
          .formatted(found.name(), session.endpoint().role());
    }
    if (value.lastValue() < found.least() || value.lastValue() > found.most()) {
      return "Sequence %s cannot be set, since %s stands outside its range. Widen it with ALTER SEQUENCE."
          .formatted(found.name(), value.name());
    }
    return null;
  }

  private static String setting(Found found, SequenceValue value, Move move) {
    String set =
        "SELECT setval(tableoid, '%s', %s) FROM %s"
            .formatted(value.lastValue(), value.isCalled(), found.name());
    return move == Move.EITHER_WAY
        ? set
        : set
            + " WHERE (last_value::numeric * %1$s, is_called) < ('%2$s'::numeric * %1$s, %3$s)"
                .formatted(Long.signum(value.increment()), value.lastValue(), value.isCalled());
  }
}
