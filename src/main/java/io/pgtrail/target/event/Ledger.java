package io.pgtrail.target.event;

import static java.util.stream.Collectors.toMap;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.state.Baseline;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.StoredTable;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import io.pgtrail.target.state.TableStates;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The checkpoint and table states that a target keeps for a Replicat. The ledger is written with
 * every batch, so it leaves out the tables that need no record.
 *
 * @param checkpoint null until the Replicat has first run
 */
public record Ledger(
    int version,
    @Nullable Checkpoint checkpoint,
    List<Table> tables,
    Baseline.@Nullable Stored baseline) {
  public static final int VERSION = 2;
  public static final Ledger EMPTY = new Ledger(VERSION, null, List.of(), null);
  private static final String LOADED = "LOADED";

  /**
   * The state of a name under which changes are sent. An entry without details is of version 1. It
   * is about a source table, whose commits before {@code snapshot} are in rows already sent.
   */
  public record Table(
      int oid, TableName name, String state, Lsn snapshot, StoredTable.@Nullable Details details) {
    static Table of(TableRecord record) {
      StoredTable stored = StoredTable.of(record);
      return new Table(0, record.target(), stored.state(), stored.lsn(), stored.details());
    }
  }

  List<TableRecord> records(TableMap map) {
    List<TableRecord> records = new ArrayList<>();
    for (Table table : tables) {
      if (table.details() != null) {
        StoredTable stored = new StoredTable(table.state(), table.snapshot(), table.details());
        records.add(stored.asRecordOf(table.name()));
      } else if (!table.state().equals(LOADED)) {
        records.addAll(needingLoad(table, map));
      }
    }
    return records;
  }

  private static List<TableRecord> needingLoad(Table table, TableMap map) {
    List<TableName> targets =
        map.nearest(TableDefinition.named(table.oid(), List.of(table.name()))).stream()
            .map(TableMap.Route::target)
            .toList();
    TableState.Cause cause =
        table.state().equals("NEEDS_LOAD")
            ? TableState.Cause.NOT_IN_TRAIL
            : TableState.Cause.LOAD_FAILED;
    TableRecord.Contents contents =
        table.state().equals("REPLACING")
            ? TableRecord.Contents.TO_BE_REPLACED
            : TableRecord.Contents.FOREIGN;
    RecordedSource source = new RecordedSource(table.oid(), table.name(), "", List.of(), null);
    return (targets.isEmpty() ? Stream.of(table.name()) : targets.stream())
        .map(
            target ->
                TableRecord.initial(target).after(new TableEvent.RowsMissing(Lsn.ZERO, cause)))
        .map(record -> record.fedBy(source).with(contents))
        .toList();
  }

  /** The positions that version 1 kept, by the OID of the source table. */
  Map<Integer, Lsn> snapshotsBySource() {
    return tables.stream()
        .filter(table -> table.details() == null)
        .collect(toMap(Table::oid, Table::snapshot));
  }

  /** Returns the next ledger, without the snapshot positions that the checkpoint has passed. */
  Ledger next(@Nullable Checkpoint reached, TableStates states) {
    Lsn lsn = reached == null ? Lsn.ZERO : reached.lsn();
    Stream<Table> ofVersion1 =
        tables.stream()
            .filter(table -> table.details() == null && lsn.isBefore(table.snapshot()))
            .map(table -> new Table(table.oid(), table.name(), LOADED, table.snapshot(), null));
    Stream<Table> current =
        states.all().stream().filter(record -> !record.isCompleteAt(lsn)).map(Table::of);
    Baseline first = states.baseline();
    Baseline.Stored ahead = first != null && lsn.isBefore(first.snapshot()) ? first.stored() : null;
    return new Ledger(VERSION, reached, Stream.concat(ofVersion1, current).toList(), ahead);
  }

  public boolean isEmpty() {
    return checkpoint == null && tables.isEmpty();
  }
}
