package io.pgtrail.replicat;

import io.pgtrail.mapping.TableMap;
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
 * Follows the rows that come with a DDL command, and says what becomes of them. They belong to that
 * command: a table that was to get them and does not is marked as needing a load, in the same
 * batch.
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

  /** After the target has applied a command. */
  void expect(DdlOutcome outcome, Lsn commit) {
    passedOver.clear();
    passedOver.addAll(outcome.passedOver());
    forwarded = outcome.forwarded();
    for (DdlOutcome.Refill refill : outcome.refills()) {
      if (refill.isWhole()) {
        sink.records()
            .update(
                List.of(refill.route().target()),
                record ->
                    record.state().isOwnedByLoad()
                        ? record
                        : record
                            .after(new TableEvent.Refilled())
                            .with(TableRecord.Contents.OURS)
                            .withSources(List.of()));
      }
      if (refill.mode() == DdlOutcome.Mode.RELOAD) {
        reload(refill, commit);
      } else {
        awaited.add(refill);
      }
    }
  }

  /** Whether the table's rows are ordinary inserts to the target. */
  boolean forwards(TableDefinition table) {
    return forwarded.contains(table.oid());
  }

  /** How a destination gets the table's rows; null if it does not. */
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

  /** For a row that nobody awaits. Returns whether that has changed a table's state. */
  boolean passOver(TableDefinition table, Lsn commit) {
    boolean isMissed = passedOver.remove(table.oid());
    if (isMissed) {
      missRowsOf(table, commit);
    }
    return isMissed;
  }

  /** All of a table's rows have come. */
  void complete(TableDefinition table) {
    awaited.removeIf(refill -> refill.oid() == table.oid());
  }

  /** The table has rows that the trail does not bring. */
  void needsLoad(TableDefinition table, Lsn commit) {
    if (!awaits(table)) {
      missRowsOf(table, commit);
    }
    awaited.stream()
        .filter(refill -> refill.oid() == table.oid())
        .forEach(refill -> reload(refill, commit));
    complete(table);
  }

  private void reload(DdlOutcome.Refill refill, Lsn commit) {
    served.miss(refill.oid(), refill.route(), commit, TableState.Cause.REWRITTEN);
  }

  private void missRowsOf(TableDefinition table, Lsn commit) {
    for (TableMap.Route route : Router.dueRoutes(sink, served, table, commit)) {
      if (route.rule().toggles().takes(RowChange.Kind.INSERT)) {
        served.miss(table.oid(), route, commit, TableState.Cause.NOT_IN_TRAIL);
      }
    }
  }

  /** At the start of a transaction. */
  void clear() {
    awaited.clear();
    passedOver.clear();
    forwarded = Set.of();
  }
}
