package io.pgtrail.target;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Event;
import io.pgtrail.model.Outage;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailRecord;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One session with a target. It takes changes that are routed and mapped already. The target keeps
 * its own checkpoint and the records of its tables, and commits both in the same atomic step as the
 * data, which is all that exactly-once delivery needs.
 *
 * <p>After an {@link Outage} nothing is known of the last commit: the session is closed, and a new
 * one asks the target again. After a {@link ChangeFailure} the batch is rolled back. One thread
 * uses it.
 */
public interface Sink extends Closeable {
  /**
   * What a new batch finds.
   *
   * @param hasReloaded whether the records or the target's tables may have changed since the last
   *     one
   * @param hold what must not be applied for now; null if all may
   */
  record BatchStart(boolean hasReloaded, @Nullable Hold hold) {}

  /** Begins work for this source, and returns the stored checkpoint; null if there is none yet. */
  @Nullable Checkpoint resume(SourceId source, TableMap map, Rejections rejections)
      throws IOException;

  TableRecords records();

  /** Opens a batch, which nobody sees before {@link #commit}. */
  BatchStart begin() throws IOException;

  /**
   * Does as {@link #begin}, but may take it that nothing has changed since the last batch, and
   * check that along with the batch's work. If something has, any later call throws {@link
   * EarlyFlushFailure}.
   */
  default BatchStart beginOptimistically() throws IOException {
    return begin();
  }

  /** One route for each MAP that takes the table. */
  List<TableMap.Route> routes(TableDefinition source);

  default boolean exists(TableName table) {
    return true;
  }

  /** Names the tables that are about to be bound, so that one query can look them all up. */
  default void expect(
      Set<TableDefinition> sources, BiPredicate<TableDefinition, TableMap.Route> wanted) {}

  /**
   * Prepares those of the table's routes that are wanted. They stay valid until DDL, or until a
   * batch has reloaded.
   */
  List<TableSink> bind(TableDefinition source, Predicate<TableMap.Route> wanted);

  /** Returns true for a record that a worker committed before a crash, which must be skipped. */
  default boolean hasApplied(TrailRecord record) {
    return false;
  }

  /** Forgets what it knows by the LSNs of the last source, other than the tables' records. */
  default void beginSource() {}

  /**
   * Forgets what a namesake on another host has left, other than the checkpoint and the records.
   * Returns whether that had applied any change beyond its checkpoint.
   */
  default boolean adopt() {
    return false;
  }

  /** Sees every record that is no row change or truncate, before anything else is done with it. */
  void follow(TrailRecord record, Event.Begin transaction) throws IOException;

  /** With {@code isPartial}, the source also truncated tables that a load now owns or covers. */
  void truncate(
      TrailRecord record, Event.Begin transaction, List<Destination> tables, boolean isPartial)
      throws IOException;

  DdlOutcome applyDdl(TrailRecord record, DdlCommand command, Event.Begin transaction)
      throws IOException;

  /** Writes out what it has buffered, so that each failure among those changes is known. */
  default void flush() throws IOException {}

  /**
   * Begins to write out what it has buffered, and returns while that runs, so that the caller can
   * read on. Returns false, and does nothing, if it cannot work so. A failure is thrown by a later
   * call, as an {@link EarlyFlushFailure}. A flush must follow before the commit.
   */
  default boolean startFlush() throws IOException {
    return false;
  }

  /** Flushes a chunk that ends with this commit record. Deferred constraints are checked here. */
  default void finishTransactions(TrailRecord commit) throws IOException {
    flush();
  }

  /** Returns false to keep the batch open. It is asked again after each read of the trail. */
  default boolean wantsCommit() {
    return true;
  }

  /** Commits the batch, even an empty one, with {@code next}. Null keeps the stored checkpoint. */
  void commit(@Nullable Checkpoint next) throws IOException;

  /** Returns the position that survives a crash of the target. The trail is kept from there. */
  default TrailPosition durable(Checkpoint committed) {
    return committed.position();
  }

  /** Brings {@link #durable} up to the last commit, if it can. No batch is open. */
  default void sync() throws IOException {}

  void rollBack() throws IOException;
}
