package io.pgtrail.export;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.change.Lsn;
import io.pgtrail.change.TableName;
import io.pgtrail.sink.Checkpoint;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that a target keeps for a Replicat. It is stored in the same atomic step as the events.
 *
 * @param checkpoint null until the Replicat has first run
 * @param tables those about which there is anything to say
 */
public record Ledger(int version, @Nullable Checkpoint checkpoint, List<Table> tables) {
  static final int VERSION = 1;
  static final Ledger EMPTY = new Ledger(VERSION, null, List.of());

  /** Where a table stands with its load. */
  public enum State {
    NEEDS_LOAD,
    /** As LOADING, and its truncate has yet to be sent. */
    REPLACING,
    LOADING,
    LOADED
  }

  /** A source table; the commits before {@code snapshot} are in rows that have been sent. */
  public record Table(int oid, TableName name, State state, Lsn snapshot) {}

  /** Without the tables whose load it has passed. */
  Ledger at(Checkpoint next) {
    return new Ledger(
        VERSION,
        next,
        tables.stream()
            .filter(table -> table.state() != State.LOADED || next.lsn().isBefore(table.snapshot()))
            .toList());
  }

  Ledger with(List<Table> changed) {
    Set<Integer> oids = changed.stream().map(Table::oid).collect(toSet());
    return new Ledger(
        VERSION,
        checkpoint,
        Stream.concat(
                tables.stream().filter(table -> !oids.contains(table.oid())), changed.stream())
            .toList());
  }

  public boolean hasDelivered() {
    return checkpoint != null && checkpoint.lsn().isAfter(Lsn.ZERO);
  }

  public @Nullable Table find(int oid) {
    return tables.stream().filter(table -> table.oid() == oid).findFirst().orElse(null);
  }
}
