package io.pgtrail.extract.pgoutput;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Lsn;
import io.pgtrail.runtime.disk.DiskSpace;
import io.pgtrail.runtime.log.Log;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Makes protocol 2 look like protocol 1: a transaction that is streamed while it is open waits in a
 * {@link Spool}, and comes whole at its commit. It lasts for one connection, after which the source
 * sends the open transactions again. One thread polls; any may ask what is {@link #waiting}.
 */
public final class SpoolingFeed implements ChangeFeed {
  /** This keepalive moves no position. It only tells the caller that the stream is not idle. */
  private static final SourceMessage BUSY = new SourceMessage.Keepalive(Lsn.ZERO, false);

  private static final int MESSAGES_PER_POLL = 256;

  /** A table's description, and its place in the order in which they have arrived. */
  private record Described(long arrival, SourceMessage.Relation relation) {}

  private record Open(
      int xid, Lsn firstLsn, Spool spool, Instant since, Map<Integer, Described> tables) {
    String describe() {
      return "transaction %s (streamed since %s, %s KB spooled)"
          .formatted(Integer.toUnsignedString(xid), Log.time(since), spool.bytes() >> 10);
    }
  }

  private final ChangeFeed stream;
  private final Connection catalog;
  private final SpoolDirectory directory;
  private final DiskSpace space;
  private final Map<Integer, Open> open = new ConcurrentHashMap<>();

  /** The descriptions that have arrived since the oldest open transaction began. */
  private final Map<Integer, Described> newest = new HashMap<>();

  private final Deque<SourceMessage> ending = new ArrayDeque<>();
  private long arrivals;
  private @Nullable Open receiving;
  private @Nullable Replay replay;
  private int replayed;

  /** {@code catalog} is a second session on the database, which the polling thread owns. */
  public SpoolingFeed(ChangeFeed stream, Connection catalog, SpoolDirectory directory)
      throws IOException {
    this.stream = stream;
    this.catalog = catalog;
    this.directory = directory;
    this.space = new DiskSpace(Files.createDirectories(directory.path()));
  }

  @Override
  public @Nullable SourceMessage poll(int waitMillis, boolean backlog)
      throws SQLException, IOException {
    if (replay != null) {
      SourceMessage message = replay.next();
      if (message != null) {
        return message;
      }
      replay = null;
      discard(replayed);
    }
    if (!ending.isEmpty()) {
      return ending.remove();
    }
    for (int i = 0; i < MESSAGES_PER_POLL; i++) {
      SourceMessage message = stream.poll(waitMillis, backlog || receiving != null);
      SourceMessage passed = message == null ? null : take(message);
      if (message == null || passed != null) {
        return passed;
      }
    }
    return BUSY;
  }

  /** Returns the message to pass on, or null if there is none. */
  private @Nullable SourceMessage take(SourceMessage message) throws IOException {
    if (message instanceof SourceMessage.Streamed streamed) {
      Open transaction = requireNonNull(receiving);
      transaction.spool().append(streamed);
      if (streamed.content().get(streamed.content().position()) == 'R'
          && PgOutputDecoder.decode(streamed.content())
              instanceof SourceMessage.Relation relation) {
        transaction.tables().put(relation.oid(), new Described(++arrivals, relation));
      }
    } else if (message instanceof SourceMessage.StreamStart start) {
      if (start.isFirst() == open.containsKey(start.xid())) {
        throw PgOutputDecoder.unreadable('S', "its transaction has not begun, or begins twice");
      }
      if (start.isFirst()) {
        Spool spool = new Spool(directory);
        open.put(
            start.xid(), new Open(start.xid(), start.lsn(), spool, Instant.now(), new HashMap<>()));
      }
      receiving = open.get(start.xid());
    } else if (message instanceof SourceMessage.StreamStop) {
      receiving = null;
      space.require();
    } else if (message instanceof SourceMessage.StreamAbort abort) {
      if (abort.xid() == abort.subtransaction()) {
        discard(abort.xid());
      }
    } else if (message instanceof SourceMessage.StreamCommit commit) {
      return beginReplay(commit.xid(), commit.commit());
    } else {
      if (message instanceof SourceMessage.Relation relation && !open.isEmpty()) {
        newest.put(relation.oid(), new Described(++arrivals, relation));
      }
      return message;
    }
    return null;
  }

  private SourceMessage beginReplay(int xid, SourceMessage.Commit commit) {
    Open transaction = open.get(xid);
    if (transaction == null) {
      throw PgOutputDecoder.unreadable('c', "its transaction has not begun");
    }
    for (Described own : transaction.tables().values()) {
      // ROLLBACK TO releases table locks, so another transaction may have altered the table since.
      // Its newer Relation message must be in force after the replay.
      Described latest =
          newest.merge(
              own.relation().oid(),
              own,
              (one, other) -> one.arrival() > other.arrival() ? one : other);
      if (latest.arrival() != own.arrival()) {
        ending.add(latest.relation());
      }
    }
    ending.add(commit);
    replay = new Replay(transaction.spool(), xid, catalog);
    replayed = xid;
    return new SourceMessage.Begin(
        commit.commitLsn(), commit.commitTime(), xid, transaction.firstLsn());
  }

  private void discard(int xid) throws IOException {
    Open transaction = open.remove(xid);
    if (transaction != null) {
      transaction.spool().close();
    }
    if (open.isEmpty()) {
      newest.clear();
    }
  }

  /** A line for each transaction that is spooled. */
  public List<String> waiting() {
    return open.values().stream()
        .sorted(Comparator.comparing(Open::since))
        .map(Open::describe)
        .toList();
  }

  @Override
  public void confirm(Lsn durable) throws SQLException {
    stream.confirm(durable);
  }

  @Override
  public void acknowledge(Lsn received) throws SQLException {
    stream.acknowledge(received);
  }

  @Override
  public void sendKeepalive() throws SQLException {
    stream.sendKeepalive();
  }

  @Override
  public List<SQLWarning> takeWarnings() throws SQLException {
    return stream.takeWarnings();
  }

  @Override
  public void close() throws IOException {
    for (int xid : open.keySet()) {
      discard(xid);
    }
  }
}
