package io.pgtrail.extract;

import io.pgtrail.model.Lsn;
import io.pgtrail.postgres.ColumnFacts;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.SourceTable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Says what the catalog has of a table, as of some moment after a given commit. A backlog over many
 * tables gets its answers from one reading of them all, and not by a round trip each.
 */
final class CurrentTables {
  private static final int MIN_LOOKUPS = 16;

  /** One query for all tables costs about as much as one lookup for each this many. */
  private static final int TABLES_PER_LOOKUP = 20;

  private final Connection connection;
  private Map<Integer, SourceTable> all = new HashMap<>();
  private Map<Integer, ColumnFacts> allFacts = new HashMap<>();
  private Lsn readAfter = Lsn.ZERO;
  private int lookups;
  private int answeredFromAll;

  /** This doubles after each reading that has not paid, as on a link that has no backlog. */
  private int patience = 1;

  CurrentTables(Connection connection) {
    this.connection = connection;
  }

  Optional<SourceTable> find(int oid, Lsn commit) throws SQLException {
    int costInLookups = Math.max(MIN_LOOKUPS, all.size() / TABLES_PER_LOOKUP);
    if (!commit.isBefore(readAfter) && ++lookups > patience * costInLookups) {
      patience = answeredFromAll > costInLookups ? 1 : Math.min(2 * patience, TABLES_PER_LOOKUP);
      readAll();
    }
    SourceTable table = commit.isBefore(readAfter) ? all.get(oid) : null;
    if (table == null) {
      return SourceTable.byOid(connection, oid);
    }
    answeredFromAll++;
    return Optional.of(table);
  }

  private void readAll() throws SQLException {
    lookups = 0;
    answeredFromAll = 0;
    readAfter = Slot.walEnd(connection);
    all =
        SourceTable.all(connection).stream()
            .collect(Collectors.toMap(SourceTable::oid, table -> table));
    allFacts = new HashMap<>(ColumnFacts.of(connection, all.keySet()));
  }

  /** Returns the table's column facts. Call {@link #find} first, which refreshes the cache. */
  ColumnFacts facts(int oid, Lsn commit) throws SQLException {
    return (commit.isBefore(readAfter) && all.containsKey(oid)
            ? allFacts
            : ColumnFacts.of(connection, List.of(oid)))
        .getOrDefault(oid, ColumnFacts.NONE);
  }

  void forget(int oid) {
    all.remove(oid);
    allFacts.remove(oid);
  }
}
