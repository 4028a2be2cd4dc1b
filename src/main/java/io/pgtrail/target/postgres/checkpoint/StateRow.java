package io.pgtrail.target.postgres.checkpoint;

import static java.util.stream.Collectors.groupingBy;

import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.disk.Formats;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.target.state.Baseline;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.StoredTable;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableRecord.Contents;
import io.pgtrail.target.state.TableState;
import io.pgtrail.target.state.TableState.Cause;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A row of the table in which a database keeps the states of its tables. */
record StateRow(
    String source,
    String group,
    TableName target,
    int version,
    int sourceOid,
    TableName sourceName,
    String state,
    Lsn lsn,
    boolean hasRows,
    String unfinished,
    String scope,
    boolean reloads,
    boolean copying) {
  /** The row of this name holds the group's {@link Baseline}. */
  static final TableName BASELINE = new TableName("", "");

  /** Version 1 had a row for each source table. Of their states, the first in this order counts. */
  private static final List<String> PRECEDENCE =
      List.of("RETIRED", "LOADING", "NEEDS_LOAD", "CATCHING_UP", "LIVE");

  static StateRow read(ResultSet row) throws SQLException {
    TableName target = new TableName(row.getString("target_schema"), row.getString("target_table"));
    Formats.requireVersion(
        "The stored state of " + target, row.getInt("format_version"), StoredTable.VERSION);
    return new StateRow(
        row.getString("source"),
        row.getString("group_name"),
        target,
        row.getInt("format_version"),
        Sql.oid(row, "source_oid"),
        new TableName(row.getString("source_schema"), row.getString("source_table")),
        row.getString("state"),
        Lsn.parse(row.getString("lsn")),
        row.getBoolean("has_rows"),
        row.getString("unfinished"),
        row.getString("scope"),
        row.getBoolean("reloads"),
        row.getBoolean("copying"));
  }

  static List<TableRecord> records(List<StateRow> rows) {
    return rows.stream()
        .filter(row -> !row.target.equals(BASELINE))
        .collect(groupingBy(StateRow::target, LinkedHashMap::new, Collectors.toList()))
        .values()
        .stream()
        .map(same -> same.get(0).version == 1 ? ofVersion1(same) : same.get(0).record())
        .toList();
  }

  static @Nullable Baseline baseline(List<StateRow> rows) {
    return rows.stream()
        .filter(row -> row.target.equals(BASELINE))
        .findFirst()
        .map(row -> row.details(Baseline.Stored.class, "The position of the first load").read())
        .orElse(null);
  }

  private TableRecord record() {
    StoredTable.Details details =
        details(StoredTable.Details.class, "The stored state of " + target);
    return new StoredTable(state, lsn, details).asRecordOf(target);
  }

  /** From version 2 on, the column {@code scope} holds JSON. */
  private <T> T details(Class<T> type, String what) {
    return Json.decode(scope, type, StoredTable.VERSION, what);
  }

  private static TableRecord ofVersion1(List<StateRow> rows) {
    Contents contents =
        rows.stream().anyMatch(row -> row.copying && row.state.equals("LOADING"))
            ? Contents.TO_BE_REPLACED
            : rows.stream().anyMatch(StateRow::hasRows) ? Contents.OURS : Contents.FOREIGN;
    return new TableRecord(
        rows.get(0).target,
        stateOfVersion1(rows),
        rows.stream()
            .map(
                row ->
                    new RecordedSource(row.sourceOid, row.sourceName, row.scope, List.of(), null))
            .toList(),
        contents,
        rows.stream()
            .filter(row -> !row.unfinished.isEmpty())
            .map(row -> TableRecord.Creating.valueOf(row.unfinished))
            .max(Comparator.naturalOrder())
            .orElse(TableRecord.Creating.NOTHING),
        List.of(),
        false);
  }

  private static TableState stateOfVersion1(List<StateRow> rows) {
    StateRow first =
        Collections.min(rows, Comparator.comparingInt(row -> PRECEDENCE.indexOf(row.state)));
    Lsn from =
        rows.stream()
            .filter(row -> !row.state.equals("LOADING"))
            .map(StateRow::lsn)
            .reduce(Lsn.ZERO, Lsn::max);
    boolean reloads = rows.stream().anyMatch(StateRow::reloads);
    return switch (first.state) {
      case "RETIRED" -> new TableState.Retired(from, null);
      case "LOADING" ->
          new TableState.Loading(
              from,
              first.lsn.equals(Lsn.ZERO) ? null : first.lsn,
              reloads ? Cause.REWRITTEN : Cause.LOAD_FAILED);
      case "NEEDS_LOAD" ->
          new TableState.NeedsLoad(from, reloads ? Cause.REWRITTEN : Cause.NOT_IN_TRAIL, Lsn.ZERO);
      case "CATCHING_UP" -> new TableState.CatchingUp(from, Lsn.ZERO);
      default -> from.equals(Lsn.ZERO) ? TableState.initial() : new TableState.Live(from);
    };
  }
}
