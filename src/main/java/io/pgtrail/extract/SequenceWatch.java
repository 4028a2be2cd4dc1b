package io.pgtrail.extract;

import io.pgtrail.change.SequenceValue;
import io.pgtrail.change.TableName;
import io.pgtrail.mapping.Selection;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SourceSequences;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Samples the source's sequences on one thread, and hands those that have moved to the thread that
 * writes the trail. It lasts for one connection, so after a crash all are sent again.
 */
final class SequenceWatch {
  private final Selection selection;
  private final Endpoint endpoint;
  private final Map<TableName, SequenceValue> moved = new LinkedHashMap<>();
  private Set<SequenceValue> last = Set.of();

  SequenceWatch(Selection selection, Endpoint endpoint) {
    this.selection = selection;
    this.endpoint = endpoint;
  }

  /** Returns the standing warnings. */
  List<String> sample(Connection connection) throws SQLException {
    try {
      // A sequence that is being altered is locked, and the next round will do for it.
      Sql.execute(connection, "SET lock_timeout = 200");
      SourceSequences now = SourceSequences.read(connection, selection::takesSequence);
      synchronized (this) {
        now.values().stream()
            .filter(value -> !last.contains(value))
            .forEach(value -> moved.put(value.name(), value));
      }
      last = Set.copyOf(now.values());
      return now.problems(endpoint);
    } catch (SQLException e) {
      if (SqlFaults.is(e, SqlFaults.LOCK_TIMEOUT)) {
        return List.of();
      }
      throw e;
    } finally {
      Sql.execute(connection, "SET lock_timeout = 0");
    }
  }

  synchronized List<SequenceValue> take() {
    List<SequenceValue> values = List.copyOf(moved.values());
    moved.clear();
    return values;
  }
}
