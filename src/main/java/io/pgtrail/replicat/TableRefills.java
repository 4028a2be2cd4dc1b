package io.pgtrail.replicat;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.target.DdlOutcome;
import io.pgtrail.target.Destination;
import io.pgtrail.target.Sink;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Tracks the rows that the Extract sends after DDL which has filled or rewritten a table. A table
 * that does not get them is marked NEEDS_LOAD in the same batch, so no crash can hide the gap.
 */
final class TableRefills {
  private final Sink sink;
  private final ServedTables served;
  private final List<DdlOutcome.Refill> awaited = new ArrayList<>();
  private final Set<Integer> passedOver = new HashSet<>();
  private Set<Integer> forwarded = Set.of();

  TableRefills(Sink sink, ServedTables served) {
    this.sink = sink;
    this.served = served;
  }

  void expect(DdlOutcome outcome, Lsn commit) {
    passedOver.clear();
    passedOver.addAll(outcome.passedOver());
    forwarded = outcome.forwarded();
    for (DdlOutcome.Refill refill : outcome.refills()) {
      if (refill.isWhole()) {
        sink.records().update(List.of(refill.route().target()), TableRefills::refilled);
      }
      if (refill.mode() == DdlOutcome.Mode.RELOAD) {
        reload(refill, commit);
      } else {
        awaited.add(refill);
      }
    }
  }

  private static TableRecord refilled(TableRecord record) {
    return record.state().isOwnedByLoad()
        ? record
        : record
            .after(new TableEvent.Refilled())
            .with(TableRecord.Contents.OURS)
            .withSources(List.of());
  }

  /** Whether the table's rows are ordinary inserts to the target. */
  boolean forwards(TableDefinition table) {
    return forwarded.contains(table.oid());
  }

  /** Returns how the destination takes the table's rows, or null if it takes none. */
  DdlOutcome.@Nullable Mode modeOf(TableDefinition table, Destination destination) {
    for (DdlOutcome.Refill refill : awaited) {
      if (refill.oid() == table.oid() && refill.route().target().equals(destination.name())) {
        return refill.mode();
      }
    }
    return null;
  }

  boolean awaits(TableDefinition table) {
    return awaited.stream().anyMatch(refill -> refill.oid() == table.oid());
  }

  /** Skips a row that no refill awaits, and returns whether a table's state may have changed. */
  boolean passOver(TableDefinition table, Lsn commit) {
    boolean isMissed = passedOver.remove(table.oid());
    if (isMissed) {
      missRowsOf(table, commit, TableState.Cause.NOT_IN_TRAIL);
    }
    return isMissed;
  }

  void complete(TableDefinition table) {
    awaited.removeIf(refill -> refill.oid() == table.oid());
  }

  void needsLoad(TableDefinition table, Event.Begin transaction) {
    Lsn commit = transaction.commitLsn();
    if (!awaits(table)) {
      missRowsOf(
          table,
          commit,
          transaction.isOfGap() ? TableState.Cause.GAP : TableState.Cause.NOT_IN_TRAIL);
    }
    awaited.stream()
        .filter(refill -> refill.oid() == table.oid())
        .forEach(refill -> reload(refill, commit));
    complete(table);
  }

  private void reload(DdlOutcome.Refill refill, Lsn commit) {
    served.markRowsMissing(refill.oid(), refill.route(), commit, TableState.Cause.REWRITTEN);
  }

  private void missRowsOf(TableDefinition table, Lsn commit, TableState.Cause cause) {
    for (TableMap.Route route : Router.dueRoutes(sink, served, table, commit)) {
      if (route.rule().toggles().takes(RowChange.Kind.INSERT)) {
        served.markRowsMissing(table.oid(), route, commit, cause);
      }
    }
  }

  void clear() {
    awaited.clear();
    passedOver.clear();
    forwarded = Set.of();
  }
}
