package io.pgtrail.target;

import io.pgtrail.model.Lsn;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One session with a target. The target keeps its own checkpoint and moves it in the same atomic
 * step as the data, which is all that exactly-once delivery needs.
 *
 * <p>After an {@link io.pgtrail.model.Outage} nothing is known of the last commit: the session is
 * closed, and a new one asks the target again. One thread uses it.
 */
public interface Sink extends AutoCloseable {
  /** Opens sessions. */
  @FunctionalInterface
  interface Opener {
    Sink open() throws IOException;
  }

  /** Begins work for this source, and returns the stored checkpoint; null if there is none yet. */
  @Nullable Checkpoint resume(SourceId source) throws IOException;

  /**
   * Applies the next chunk of the open batch, which nobody sees before {@link #commit}. A chunk may
   * begin and end inside a transaction.
   *
   * @throws ChangeFailure for a change that cannot be applied; the batch must then be rolled back.
   *     If its record is a commit, any transaction of the batch may be at fault
   * @throws Postponed for a transaction that has to wait
   */
  void apply(List<TrailRecord> chunk) throws IOException;

  /** Opens the batch, and says what may not be applied for now; null if all may. */
  @Nullable Hold hold() throws IOException;

  /**
   * Says that an operator has had something of this commit passed over or repeated: for this table,
   * or for any if that is null.
   */
  void doubt(@Nullable TableDefinition table, Lsn commit) throws IOException;

  /**
   * The next batch is one transaction, which is not to be applied but dealt with as its failure's
   * response says.
   */
  void divert(ChangeFailure failure);

  /** Whether it was opened for a task, and has done that. */
  boolean isFinished() throws IOException;

  /** Makes the batch, which may be empty, visible and durable together with the checkpoint. */
  void commit(Checkpoint next) throws IOException;

  void rollBack() throws IOException;

  @Override
  void close() throws IOException;
}
