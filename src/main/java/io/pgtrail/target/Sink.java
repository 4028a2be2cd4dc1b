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

  /** One route for each MAP that takes the table. */
  List<TableMap.Route> routes(TableDefinition source);

  default boolean exists(TableName table) {
    return true;
  }

  /** Says which tables are about to be bound, in case that is cheaper for many at once. */
  default void expect(
      Set<TableDefinition> sources, BiPredicate<TableDefinition, TableMap.Route> wanted) {}

  /**
   * Prepares those of the table's routes that are wanted. They stay valid until DDL, or until a
   * batch has reloaded.
   */
  List<TableSink> bind(TableDefinition source, Predicate<TableMap.Route> wanted);

  /** Whether the target has this record from a batch that never committed as a whole. */
  default boolean hasApplied(TrailRecord record) {
    return false;
  }

  /** Sees every record that is no row change or truncate, before anything else is done with it. */
  void follow(TrailRecord record, Event.Begin transaction) throws IOException;

  /**
   * {@code isPartial} if the source has emptied other tables with these, which are left to a load.
   */
  void truncate(
      TrailRecord record, Event.Begin transaction, List<Destination> tables, boolean isPartial)
      throws IOException;

  DdlOutcome applyDdl(TrailRecord record, DdlCommand command, Event.Begin transaction)
      throws IOException;

  /** Writes out what it has buffered, so that each failure among those changes is known. */
  default void flush() throws IOException {}

  /** As {@link #flush}, after the commit of the last transaction that has come so far. */
  default void finishTransactions(TrailRecord commit) throws IOException {
    flush();
  }

  /**
   * A target that wants large batches may say no, and is then asked again when more has come, or
   * nothing has.
   */
  default boolean wantsCommit() {
    return true;
  }

  /**
   * Makes the batch, which may be empty, visible together with the checkpoint. Null leaves that
   * where it is.
   */
  void commit(@Nullable Checkpoint next) throws IOException;

  /**
   * How far no crash of the target can set it back, given the last commit. The trail is kept from
   * there.
   */
  default TrailPosition durable(Checkpoint committed) {
    return committed.position();
  }

  void rollBack() throws IOException;
}
