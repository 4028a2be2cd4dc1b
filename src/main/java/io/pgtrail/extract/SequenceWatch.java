package io.pgtrail.extract;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.mapping.Selection;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SequenceValue;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.SourceSequences;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Samples the source's sequences on one thread, and hands those that have moved to the thread that
 * writes the trail. A sample waits until decoding has reached the place where it was taken, so that
 * it follows the DDL that made its sequence. It lasts for one connection, so after a crash all
 * values are sent again.
 */
public final class SequenceWatch {
  /** Sequence values that were read before the WAL reached {@code lsn}. */
  private record Sample(Map<TableName, SequenceValue> values, Lsn lsn) {}

  private final Selection selection;
  private final Endpoint endpoint;

  /**
   * At most two samples wait. Under steady lag decoding never reaches the latest, so the oldest is
   * kept too.
   */
  private final Deque<Sample> waiting = new ArrayDeque<>();

  private final Set<SequenceValue> sent = new HashSet<>();

  SequenceWatch(Selection selection, Endpoint endpoint) {
    this.selection = selection;
    this.endpoint = endpoint;
  }

  /** Takes a sample, and returns warnings about the sequences that could not be read. */
  List<String> sample(Connection connection) throws SQLException {
    try {
      // ALTER SEQUENCE holds a lock until commit. The sample is skipped then, so that the other
      // periodic checks do not wait.
      Sql.execute(connection, "SET lock_timeout = 200");
      SourceSequences now = SourceSequences.read(connection, selection::takesSequence);
      add(now.values(), Slot.walEnd(connection));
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

  synchronized void add(List<SequenceValue> values, Lsn walEnd) {
    if (waiting.size() == 2) {
      waiting.removeLast();
    }
    Map<TableName, SequenceValue> byName = new LinkedHashMap<>();
    values.forEach(value -> byName.put(value.name(), value));
    waiting.add(new Sample(byName, walEnd));
  }

  /**
   * Forgets what was sent and sampled of the sequences that a command touched. A recreated sequence
   * may have the value of the dropped one and would otherwise not be sent, and an earlier sample
   * may be of the dropped one.
   */
  public synchronized void forget(DdlCommand command, Lsn commit) {
    Set<TableName> names =
        command.changes().stream()
            .flatMap(DdlCommand.Change::both)
            .map(DbObject::name)
            .collect(toSet());
    Predicate<SequenceValue> isTouched =
        value -> names.contains(value.name()) || names.contains(value.table());
    sent.removeIf(isTouched);
    waiting.stream()
        .filter(sample -> !sample.lsn().isAfter(commit))
        .forEach(sample -> sample.values().values().removeIf(isTouched));
  }

  /** Returns the changed values of the newest sample that decoding has passed. */
  synchronized List<SequenceValue> take(Lsn decoded) {
    Sample passed = null;
    while (!waiting.isEmpty() && !waiting.element().lsn().isAfter(decoded)) {
      passed = waiting.remove();
    }
    if (passed == null) {
      return List.of();
    }
    List<SequenceValue> moved =
        passed.values().values().stream().filter(value -> !sent.contains(value)).toList();
    sent.clear();
    sent.addAll(passed.values().values());
    return moved;
  }
}
