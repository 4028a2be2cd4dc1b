package io.pgtrail.target.postgres.checkpoint;

import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.target.state.Baseline;
import io.pgtrail.target.state.StoredTable;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableStates;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Keeps a group's table records in the target. A record changes in the caller's transaction, with
 * its cause, so a crash leaves both or neither. Each change starts from the stored record, under
 * its row lock, so the Replicat and a task never undo each other's. After a rollback, the copy in
 * memory has to be read again.
 */
public final class StateTable {
  /** A load through files leaves its records under this group, for all Replicats of a source. */
  static final String FILES = "";

  private static final String OWN = " WHERE source = ? AND group_name = ? ";

  /** From version 2 on, the column {@code scope} holds the details, and {@code source_oid} is 0. */
  private static final String PUT =
      """
      INSERT INTO %s (source, group_name, source_oid, format_version, target_schema, target_table, source_schema, source_table, state, lsn, scope, has_rows)
      SELECT ?, ?, 0, ?, *, false FROM unnest(?::text[], ?::text[], ?::text[], ?::text[], ?::text[], ?::text[]::pg_lsn[], ?::text[])
      ON CONFLICT (source, group_name, source_oid, target_schema, target_table) DO UPDATE
      SET (source_schema, source_table, state, lsn, scope) = (excluded.source_schema, excluded.source_table, excluded.state, excluded.lsn, excluded.scope)
      """;

  private final Connection connection;
  private final GroupRows own;
  private final String table;
  private final TableStates states = new TableStates();

  StateTable(Connection connection, GroupRows own) {
    this.connection = connection;
    this.own = own;
    this.table = own.table().states().sql();
  }

  /** As they were last read or written by this object. */
  public TableStates states() {
    return states;
  }

  public TableStates reload() throws SQLException {
    String sql = "SELECT * FROM " + table + OWN + "ORDER BY target_schema, target_table";
    List<StateRow> rows = Sql.query(connection, sql, StateRow::read, own.source(), own.group());
    states.replace(StateRow.records(rows), StateRow.baseline(rows));
    return states;
  }

  public StateTable ofFiles() {
    return new StateTable(connection, new GroupRows(own.table(), own.source(), FILES));
  }

  public TargetFeeders feedersOf(Collection<TableName> targets) throws SQLException {
    return new TargetFeeders(connection, own, targets);
  }

  public GroupRows owner() {
    return own;
  }

  public void apply(Collection<TableName> targets, TableEvent event) throws SQLException {
    update(targets, record -> record.after(event));
  }

  public TableRecord update(TableName target, UnaryOperator<TableRecord> change)
      throws SQLException {
    update(List.of(target), change);
    return states.get(target);
  }

  /** {@code change} keeps the name. It gets the initial record for a table that has none. */
  public void update(Collection<TableName> targets, UnaryOperator<TableRecord> change)
      throws SQLException {
    if (targets.isEmpty()) {
      return;
    }
    Map<TableName, TableRecord> stored = new HashMap<>();
    lock("= 0", targets).forEach(record -> stored.put(record.target(), record));
    List<TableName> others =
        targets.stream().filter(target -> !stored.containsKey(target)).toList();
    List<TableRecord> ofVersion1 = others.isEmpty() ? List.of() : lock("> 0", others);
    Map<TableName, TableRecord> before = new HashMap<>(stored);
    ofVersion1.forEach(record -> before.put(record.target(), record));
    List<TableRecord> after =
        targets.stream()
            .distinct()
            .map(target -> change.apply(before.getOrDefault(target, TableRecord.initial(target))))
            .toList();
    delete(ofVersion1.stream().map(TableRecord::target).toList());
    put(
        after.stream()
            .filter(record -> !record.equals(stored.get(record.target())))
            .map(StateTable::columns)
            .toList());
    after.forEach(states::put);
  }

  private List<TableRecord> lock(String sourceOid, Collection<TableName> targets)
      throws SQLException {
    String sql = "SELECT * FROM " + table + OWN + "AND source_oid " + sourceOid + named(targets);
    String locking = " ORDER BY target_schema, target_table FOR UPDATE";
    return StateRow.records(
        Sql.query(connection, sql + locking, StateRow::read, ownAndNamed(targets)));
  }

  private static List<String> columns(TableRecord record) {
    StoredTable stored = StoredTable.of(record);
    TableName source =
        record.sources().isEmpty() ? new TableName("", "") : record.sources().get(0).name();
    return columns(record.target(), source, stored.state(), stored.lsn(), stored.details());
  }

  private static List<String> columns(
      TableName target, TableName from, String state, Lsn lsn, Object details) {
    try {
      return List.of(
          target.schema(),
          target.name(),
          from.schema(),
          from.name(),
          state,
          lsn.toString(),
          Json.line(details));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void put(List<List<String>> rows) throws SQLException {
    if (!rows.isEmpty()) {
      Stream<String[]> arrays =
          IntStream.range(0, rows.get(0).size())
              .mapToObj(column -> rows.stream().map(row -> row.get(column)).toArray(String[]::new));
      Sql.update(
          connection,
          PUT.formatted(table),
          Stream.concat(Stream.of(own.source(), own.group(), StoredTable.VERSION), arrays)
              .toArray());
    }
  }

  public void remove(Collection<TableName> targets) throws SQLException {
    delete(targets);
    targets.forEach(states::remove);
  }

  private void delete(Collection<TableName> targets) throws SQLException {
    if (!targets.isEmpty()) {
      Sql.update(connection, "DELETE FROM " + table + OWN + named(targets), ownAndNamed(targets));
    }
  }

  public void setBaseline(Baseline baseline) throws SQLException {
    TableName name = StateRow.BASELINE;
    put(List.of(columns(name, name, "LIVE", baseline.snapshot(), baseline.stored())));
    states.baseline(baseline);
  }

  /**
   * Returns the condition for these tables. One table, as DDL has, is looked up without a scan of
   * the group's rows.
   */
  static String named(Collection<TableName> tables) {
    return " AND (target_schema, target_table) "
        + (tables.size() == 1
            ? "= ((?::text[])[1], (?::text[])[1])"
            : "IN (SELECT * FROM unnest(?::text[], ?::text[]))");
  }

  /** Returns the parameters of {@link #OWN} and {@link #named}. */
  private Object[] ownAndNamed(Collection<TableName> tables) {
    return new Object[] {own.source(), own.group(), schemas(tables), names(tables)};
  }

  static String[] schemas(Collection<TableName> tables) {
    return tables.stream().map(TableName::schema).toArray(String[]::new);
  }

  static String[] names(Collection<TableName> tables) {
    return tables.stream().map(TableName::name).toArray(String[]::new);
  }
}
