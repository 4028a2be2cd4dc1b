package io.pgtrail.migrate.load;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.replicat.Applier;
import io.pgtrail.replicat.Replicat;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.state.Advice;
import io.pgtrail.target.state.Baseline;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import io.pgtrail.target.state.TableStates;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Makes tables LIVE on an operator's word. Each keeps its position in the stream. */
public final class Declaration {
  private Declaration() {}

  /** Returns the tables that it made LIVE. The caller has a transaction open, and no load runs. */
  public static List<TableName> make(
      Control control, Connection target, TableMap map, TablePattern pattern, GroupName group)
      throws SQLException {
    control.lock();
    StateTable records = control.records();
    TableStates states = records.reload();
    Map<TableName, TableRecord> matching = new LinkedHashMap<>();
    states.all().stream()
        .filter(record -> record.matches(pattern))
        .forEach(record -> matching.put(record.target(), record));
    for (SourceTable table : SourceTable.all(target)) {
      TableName source = map.sourceOf(table.name());
      if (source != null && (pattern.matches(table.name()) || pattern.matches(source))) {
        matching.putIfAbsent(table.name(), states.get(table.name()));
      }
    }
    for (TableRecord record : matching.values()) {
      if (states.isCutOver()
          || (record.state() instanceof TableState.Retired && record.isMappedBy(map))) {
        throw new Fault(
            Code.TABLE_STATE,
            record.target()
                + " is RETIRED, and is never made LIVE again: its changes would be applied twice. Nothing was changed.",
            requireNonNull(Advice.about(record.after(new TableEvent.Retire(null)), group)));
      }
    }
    matching.values().removeIf(record -> record.state() instanceof TableState.Live);
    matching.values().removeIf(record -> record.state() instanceof TableState.Retired);
    Map<TableName, List<RecordedSource>> added =
        matching.values().stream()
            .filter(record -> record.contents() != TableRecord.Contents.OURS)
            .collect(toMap(TableRecord::target, TableRecord::sources));
    control.lockFeeders(added).requireNoDuplicate(added);
    Baseline baseline = states.baseline();
    records.update(
        matching.keySet(),
        record -> {
          // A table without a record has the first load's position, which its new record must keep.
          if (baseline != null
              && !states.has(record.target())
              && baseline.covers(Stream.of(record.target()))) {
            record = record.after(new TableEvent.Adopted(baseline.snapshot()));
          }
          return record.after(new TableEvent.Declared());
        });
    return List.copyOf(matching.keySet());
  }

  /** The same for a target that keeps no rows. The caller holds the group's task lock. */
  public static List<TableName> make(Replicat replicat, SourceId source, TablePattern pattern)
      throws IOException {
    try (ExclusiveLock lock = replicat.lock().takeOver();
        DiscardFile discards = replicat.discards();
        Applier applier = replicat.open(source, discards)) {
      List<TableRecord> declared =
          applier.records().states().all().stream()
              .filter(table -> !table.state().streams() && table.matches(pattern))
              .map(EventLoad::declared)
              .toList();
      applier.records().put(declared);
      applier.commit(null);
      return declared.stream().map(TableRecord::target).toList();
    }
  }
}
