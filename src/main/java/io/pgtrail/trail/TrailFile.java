package io.pgtrail.trail;

import io.pgtrail.model.Event;
import io.pgtrail.trail.encryption.Wallet;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One trail file, read for inspection. Unlike {@link TrailReader} it needs nothing but the file and
 * its key. The file may be a copy, and may begin and end inside a transaction.
 */
public final class TrailFile implements Closeable {
  private final RecordInput input;
  private final EventDecoder decoder = new EventDecoder();
  private final long firstRba;
  private final long limit;
  private final long size;
  private boolean closed;
  private final boolean endsAtDurableEnd;
  private Event.@Nullable Begin transaction;
  private TransactionOrder order = TransactionOrder.midstream();

  private TrailFile(RecordInput input) throws IOException {
    this.input = input;
    firstRba = input.rba();
    Trail trail = Trail.of(input.file());
    DurableEnd end = trail == null ? null : DurableEnd.read(trail);
    size = input.size();
    int sequence = input.header().sequence();
    endsAtDurableEnd =
        end != null
            && end.incarnation().equals(input.header().incarnation())
            && sequence >= end.position().sequence();
    if (end == null || !endsAtDurableEnd) {
      limit = size;
    } else {
      limit = sequence == end.position().sequence() ? end.position().rba() : firstRba;
    }
  }

  public static TrailFile open(Path file, Wallet wallet) throws IOException {
    RecordInput input = RecordInput.open(file, wallet);
    try {
      return new TrailFile(input);
    } catch (IOException | RuntimeException e) {
      input.close();
      throw e;
    }
  }

  public Path path() {
    return input.file();
  }

  public TrailHeader header() {
    return input.header();
  }

  public long rba() {
    return input.rba();
  }

  /** How many bytes lay past the durable end when it was opened. They are not read. */
  public long unfinishedBytes() {
    return Math.max(0, size - limit);
  }

  /**
   * Whether the record that closes a file has been read, after which the trail goes on in the next.
   */
  public boolean isClosed() {
    return closed;
  }

  /** Whether the trail's durable part ends in this file, or before it. */
  public boolean isAtDurableEnd() {
    return endsAtDurableEnd;
  }

  /**
   * Returns the last transaction that began in the part of this file that has been read, or null.
   */
  public Event.@Nullable Begin transaction() {
    return transaction;
  }

  /** Goes to the first record at or after this offset. */
  public void seek(long rba) throws IOException {
    input.seek(firstRba);
    decoder.forgetTables();
    order = TransactionOrder.midstream();
    closed = false;
    transaction = null;
    while (input.rba() < Math.min(rba, limit)) {
      read();
    }
  }

  /** Returns the next record, or null at the end of the file or of its durable part. */
  public @Nullable TrailRecord next() throws IOException {
    TrailRecord record = null;
    while (record == null && input.rba() < limit) {
      record = read();
    }
    return record;
  }

  private @Nullable TrailRecord read() throws IOException {
    long start = input.rba();
    byte[] record = input.next(limit);
    closed = RecordCodec.type(record) == RecordCodec.FILE_END;
    try {
      Event event = closed ? null : decoder.decode(record);
      if (event == null) {
        return null;
      }
      order.admit(event);
      transaction = event instanceof Event.Begin begin ? begin : transaction;
      return new TrailRecord(event, new TrailPosition(header().sequence(), start), record.length);
    } catch (IllegalArgumentException e) {
      throw TrailFaults.corrupt(input.file(), start, String.valueOf(e.getMessage()));
    }
  }

  /** Reads a file's header, which needs no key. */
  public static TrailHeader headerOf(Trail trail, int sequence) throws IOException {
    try (RecordInput input = RecordInput.open(trail.file(sequence), trail.wallet())) {
      return input.header();
    }
  }

  /**
   * Where the first transaction or heartbeat at or after this position starts; the durable end if
   * there is none.
   */
  public static TrailPosition boundaryFrom(Trail trail, TrailPosition from) throws IOException {
    for (int sequence = from.sequence(); ; sequence++) {
      try (TrailFile file = open(trail.file(sequence), trail.wallet())) {
        file.seek(sequence == from.sequence() ? from.rba() : 0);
        for (TrailRecord record = file.next(); record != null; record = file.next()) {
          if (record.event() instanceof Event.Begin || record.event().standsAlone()) {
            return record.position();
          }
        }
        if (!file.isClosed()) {
          return new TrailPosition(sequence, file.rba());
        }
      }
    }
  }

  @Override
  public void close() throws IOException {
    input.close();
  }

  /**
   * Returns the first position between transactions, at or after this one, that has not been
   * purged.
   */
  public static TrailPosition earliestFrom(Trail trail, TrailPosition position) throws IOException {
    return boundaryFrom(
        trail, Collections.max(List.of(position, new TrailPosition(trail.sequences().get(0), 0))));
  }
}
