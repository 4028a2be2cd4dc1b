package io.pgtrail.migrate.load;

import static java.util.Objects.requireNonNull;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.StreamClock;
import io.pgtrail.runtime.Idle;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.DdlCommand.Change;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailFile;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.io.Closeable;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Finds the DDL that lies ahead of a Replicat in its trail. It changes nothing. */
final class PendingDdl implements Closeable {
  private static final Duration SILENCE_LIMIT = Duration.ofSeconds(30);

  private final PipelineSpec spec;
  private final StreamClock clock = new StreamClock(Lsn.ZERO);

  /** The commits that have DDL, and where each begins. */
  private final NavigableMap<Lsn, TrailPosition> commits = new TreeMap<>();

  private final Map<Integer, Lsn> dropped = new HashMap<>();
  private final TrailPosition start;
  private @Nullable TrailReader reader;
  private @Nullable TrailRecord open;

  /** The trail is pinned at {@code start}, where the Replicat stands or has been. */
  PendingDdl(PipelineSpec spec, TrailPosition start) {
    this.spec = spec;
    this.start = start;
  }

  /**
   * Waits for the trail to have all commits before {@code lsn}; or, while a group on the way is
   * stopped, reads what it has.
   */
  void readUpTo(Lsn lsn, Connection source) throws SQLException, IOException {
    if (!spec.upstream().capturesDdl()) {
      return;
    }
    boolean waits = spec.upstream().stopped() == null;
    if (waits) {
      spec.nudge(source);
    }
    Idle idle = new Idle();
    for (Instant heard = Instant.now(); clock.lsn().isBefore(lsn); ) {
      if (readOne()) {
        heard = null;
      } else if (!waits) {
        return;
      } else if (heard == null) {
        heard = Instant.now();
      } else if (heard.plus(SILENCE_LIMIT).isBefore(Instant.now())) {
        throw new Fault(
            Code.NO_FEED,
            "Trail %s has been silent for %s s, so it is not known what DDL came before the snapshot."
                .formatted(spec.trail(), SILENCE_LIMIT.toSeconds()),
            "Check that the Extract and any pump run, and try again.");
      } else {
        idle.pause();
      }
    }
  }

  private boolean readOne() throws IOException {
    Trail trail = spec.trail();
    if (reader == null && TrailReader.currentHeader(trail) != null) {
      reader = TrailReader.open(trail, TrailFile.earliestFrom(trail, start));
    }
    TrailRecord record = reader == null ? null : reader.next();
    if (record == null) {
      return false;
    }
    clock.advance(record.event());
    if (record.event() instanceof Event.Begin) {
      open = record;
    } else if (record.event() instanceof Event.Ddl ddl) {
      Lsn commit = ((Event.Begin) requireNonNull(open).event()).commitLsn();
      for (Change change : DdlCommand.of(ddl).changes()) {
        commits.put(commit, open.position());
        if (change.after() == null && change.object().is(Kind.TABLE)) {
          dropped.put((int) change.relation(), commit);
        }
      }
    }
    return true;
  }

  /** The OIDs of the tables that the source has dropped by then. */
  List<Integer> droppedBefore(Lsn lsn) {
    return dropped.entrySet().stream()
        .filter(table -> table.getValue().isBefore(lsn))
        .map(Map.Entry::getKey)
        .toList();
  }

  /** The last commit with DDL in this range; null if there is none. */
  @Nullable Lsn last(Lsn from, Lsn before) {
    Lsn last = commits.lowerKey(before);
    return last == null || last.isBefore(from) ? null : last;
  }

  /** Returns each object as it was before the first command in this range, and after the last. */
  Collection<Change> netChanges(Lsn from, Lsn before) throws IOException {
    Map<DbObject.Id, Change> net = new LinkedHashMap<>();
    Lsn last = last(from, before);
    if (last == null) {
      return List.of();
    }
    TrailPosition position = requireNonNull(commits.ceilingEntry(from)).getValue();
    try (TrailReader again = requireNonNull(TrailReader.open(spec.trail(), position))) {
      for (TrailRecord record = again.next(); record != null; record = again.next()) {
        if (record.event() instanceof Event.Begin begin && begin.commitLsn().isAfter(last)) {
          break;
        } else if (record.event() instanceof Event.Ddl ddl) {
          for (Change change : DdlCommand.of(ddl).changes()) {
            DbObject.Id id = change.object().id();
            DbObject first = net.getOrDefault(id, change).before();
            net.put(id, new Change(first, change.after(), change.unmapped()));
          }
        }
      }
    }
    return net.values().stream().filter(change -> change.both().findAny().isPresent()).toList();
  }

  @Override
  public void close() throws IOException {
    if (reader != null) {
      reader.close();
    }
  }
}
