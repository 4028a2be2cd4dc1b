package io.pgtrail.migrate;

import io.pgtrail.extract.pgoutput.Messages;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.Idle;
import io.pgtrail.trail.DurableEnd;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.io.Closeable;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.UUID;

/** Puts markers in the source's WAL, and reads a trail until they arrive. */
public final class MarkerWatch implements Closeable {
  private static final Duration SILENCE_LIMIT = Duration.ofSeconds(30);

  /** A marker, the LSN at which its transaction ends, and the tables changed since the last one. */
  public record Arrival(Event.Marker marker, Lsn end, Set<TableName> changed) {}

  private final Trail trail;
  private final TrailReader reader;

  public MarkerWatch(Trail trail) throws IOException {
    this.trail = trail;
    DurableEnd end = DurableEnd.read(trail);
    TrailReader opened = end == null ? null : TrailReader.open(trail, end.position());
    if (opened == null) {
      throw new Fault(
          Code.NO_FEED,
          "Trail " + trail + " has no files yet.",
          "Start the Extract, and any pump.");
    }
    reader = opened;
  }

  /** Emits a marker, and waits for it as long as the trail keeps bringing earlier records. */
  public Arrival send(Connection source, boolean asksForSelections)
      throws SQLException, IOException {
    return send(source, asksForSelections, Instant.MAX);
  }

  /** Does the same, but gives up at a deadline too. */
  public Arrival send(Connection source, boolean asksForSelections, Instant deadline)
      throws SQLException, IOException {
    UUID id = Messages.emitMarker(source, asksForSelections);
    Lsn sent = Lsn.parse(Sql.string(source, "SELECT pg_current_wal_insert_lsn()"));
    Set<TableName> changed = new LinkedHashSet<>();
    Event.Marker seen = null;
    Idle idle = new Idle();
    for (Instant heard = Instant.now(); heard.plus(SILENCE_LIMIT).isAfter(Instant.now()); ) {
      if (Instant.now().isAfter(deadline)) {
        throw new Fault(
            Code.NO_FEED,
            "A marker in the source's WAL has not reached trail " + trail + " in time.",
            "INFO says how far the Extract and any pump are behind.");
      }
      TrailRecord record = reader.next();
      if (record == null) {
        idle.pause();
        continue;
      }
      heard = Instant.now();
      Event event = record.event();
      event.tables().forEach(table -> changed.add(table.name()));
      if (event instanceof Event.Marker marker && marker.id().equals(id)) {
        seen = marker;
      } else if (seen != null && event instanceof Event.Commit commit) {
        return new Arrival(seen, commit.endLsn(), changed);
      } else if (event instanceof Event.Heartbeat beat && beat.lsn().isAfter(sent)) {
        throw new Fault(
            Code.NO_FEED,
            "Trail " + trail + " has passed a marker in the source's WAL without bringing it.",
            "Check that the login names the database that the Extract reads.");
      }
    }
    throw new Fault(
        Code.NO_FEED,
        "A marker in the source's WAL has not reached trail %s, which has been silent for %s s."
            .formatted(trail, SILENCE_LIMIT.toSeconds()),
        "Check that the Extract and any pump run, and try again.");
  }

  @Override
  public void close() throws IOException {
    reader.close();
  }
}
