package io.pgtrail.migrate.load;

import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Outage;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.SourceId;
import io.pgtrail.replicat.Applier;
import io.pgtrail.replicat.Replicat;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailRecord;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Sends the rows of a snapshot in transactions of a bounded size. They have no trail to be read
 * from again, so each batch is kept until it has committed: a broker refuses a row only by failing
 * all of it.
 */
final class SnapshotBatches implements Closeable {
  private static final int BYTES_PER_COMMIT = 16 << 20;
  private static final int OVERHEAD_BYTES_PER_ROW = 500;

  private final Replicat replicat;
  private final DiscardFile discards;
  private final SourceId source;
  private final Event.Begin snapshot;

  private final List<TrailRecord> batch = new ArrayList<>();
  private @Nullable Applier applier;
  private long added;
  private long bytes;

  /** The caller holds the Replicat's lock. */
  SnapshotBatches(Replicat replicat, DiscardFile discards, SourceId source, Event.Begin snapshot) {
    this.replicat = replicat;
    this.discards = discards;
    this.source = source;
    this.snapshot = snapshot;
  }

  long added() {
    return added;
  }

  void add(Event event) throws IOException {
    added++;
    batch.add(record(event));
    bytes +=
        OVERHEAD_BYTES_PER_ROW + (event instanceof RowChange row ? row.newRow().valueBytes() : 0);
    if (bytes >= BYTES_PER_COMMIT) {
      commit(List.of());
    }
  }

  /** Rows have no place in the trail, so they are numbered in its last possible file. */
  private TrailRecord record(Event event) {
    return new TrailRecord(event, new TrailPosition(Trail.LAST_SEQUENCE, added), 0);
  }

  /** Commits the batch together with these tables' new states. */
  void commit(List<TableRecord> changed) throws IOException {
    batch.add(0, record(snapshot));
    batch.add(record(new Event.Commit(snapshot.commitLsn())));
    while (!attempt(changed)) {
      replicat.counters().rollBack();
      close();
    }
    replicat.counters().commit();
    batch.clear();
    bytes = 0;
  }

  /** Returns false if the broker has rejected a row, which the next session refuses up front. */
  private boolean attempt(List<TableRecord> changed) throws IOException {
    try {
      if (applier == null) {
        applier = replicat.open(source, discards);
      }
      applier.apply(batch);
      applier.records().put(changed);
      applier.commit(null);
      return true;
    } catch (Outage outage) {
      if (outage.code() != Code.EVENT_REFUSED) {
        throw outage;
      }
      return false;
    }
  }

  @Override
  public void close() throws IOException {
    Applier open = applier;
    applier = null;
    if (open != null) {
      open.close();
    }
  }
}
