package io.pgtrail.trail;

import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.disk.TwinRecordFile;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Reads a trail's events in order, from file to file, up to the durable end. So each transaction
 * that it begins it can also finish, and no recovery takes one back. Only after {@link #lookAhead}
 * does it read past that end, and never a commit there. Damage stops it with file and RBA. One
 * thread owns it; it writes nothing.
 */
public final class TrailReader implements Closeable {
  private final Trail trail;
  private final UUID incarnation;
  private final EventDecoder decoder = new EventDecoder();
  private final TransactionOrder order = new TransactionOrder();
  private final TwinRecordFile.Reader announcements;
  private DurableEnd durable;
  private RecordInput input;
  private @Nullable Ahead ahead;

  /** The transaction at this end has been taken back, and is not read again until it is durable. */
  private @Nullable DurableEnd takenBackAt;

  /** How far past the durable end the reader may go, since when, and how long it waits for more. */
  private record Ahead(TrailPosition end, Duration patience, long sinceNanos) {}

  /** A position that the reader can return to without scanning the file for table definitions. */
  public record Mark(TrailPosition position, EventDecoder.Known tables, boolean inTransaction) {}

  private TrailReader(Trail trail, DurableEnd end, int sequence) throws IOException {
    this.trail = trail;
    this.incarnation = end.incarnation();
    this.durable = end;
    this.announcements = DurableEnd.reader(trail);
    this.input = RecordInput.open(trail, incarnation, sequence);
  }

  /** The header of the trail's newest durable file; null until its writer has started. */
  public static @Nullable TrailHeader currentHeader(Trail trail) throws IOException {
    DurableEnd end = DurableEnd.read(trail);
    // After a power failure the announced end may be so old that its file has been purged. That
    // is not damage, and the writer's next start corrects it.
    if (end == null
        || (!Files.exists(trail.file(end.position().sequence()))
            && trail.sequences().stream().anyMatch(later -> later > end.position().sequence()))) {
      return null;
    }
    try (RecordInput input =
        RecordInput.open(trail, end.incarnation(), end.position().sequence())) {
      return input.header();
    }
  }

  /** Opens at a position between transactions; null while the durable end is short of it. */
  public static @Nullable TrailReader open(Trail trail, TrailPosition start) throws IOException {
    DurableEnd end = DurableEnd.read(trail);
    if (end == null || end.position().isBefore(start)) {
      return null;
    }
    TrailReader reader = new TrailReader(trail, end, start.sequence());
    try {
      reader.collectTablesBefore(start.rba());
      return reader;
    } catch (IOException | RuntimeException e) {
      reader.close();
      throw e;
    }
  }

  private void collectTablesBefore(long rba) throws IOException {
    long limit = limit();
    while (input.rba() < rba) {
      long start = input.rba();
      byte[] definition = input.skipUnlessTable(limit);
      if (definition != null) {
        decode(definition, start);
      }
    }
    if (rba != 0 && input.rba() != rba) {
      throw new Fault(
          Code.TRAIL_MISMATCH,
          "No record of trail file " + input.file() + " starts at RBA " + rba + ".",
          "Position the group at the start of a transaction in this trail.");
    }
  }

  /**
   * At the durable end, lets the reader go on into a large transaction that is still being written,
   * if there is one.
   *
   * @param patience how long the writer may pause before the transaction is {@link TakenBack}
   */
  public boolean lookAhead(Duration patience) throws IOException {
    // In this order, the durable end is at least the one at which the written end was announced.
    WrittenEnd written = WrittenEnd.read(trail);
    if (written != null
        && written.continues(durable)
        && !refreshDurableEnd()
        && atDurableEnd()
        && written.continues(durable)
        && !durable.equals(takenBackAt)) {
      ahead = new Ahead(written.position(), patience, System.nanoTime());
    }
    return isAhead();
  }

  /** Whether what it reads now may be {@link TakenBack}. */
  public boolean isAhead() {
    return ahead != null;
  }

  /**
   * Returns the next event, or null at the end. A later call checks whether the end has moved. Null
   * comes within a transaction only while the reader {@link #isAhead}.
   */
  public @Nullable TrailRecord next() throws IOException {
    return ahead == null ? read() : readAhead();
  }

  /** A recovery may be cutting the files, so damage counts only when it is read again. */
  private @Nullable TrailRecord readAhead() {
    try {
      TrailRecord record = read();
      if (record != null && isAhead() && record.event().endsAtBoundary()) {
        throw new TakenBack();
      }
      return record;
    } catch (Fault | IOException e) {
      throw new TakenBack();
    }
  }

  private @Nullable TrailRecord read() throws IOException {
    while (isBefore(end()) || (refreshEnd() && isBefore(end()))) {
      long start = input.rba();
      byte[] record = input.next(limit());
      if (RecordCodec.type(record) == RecordCodec.FILE_END) {
        switchTo(sequence() + 1);
        decoder.forgetTables();
        continue;
      }
      Event event = decode(record, start);
      if (event != null) {
        return new TrailRecord(event, new TrailPosition(sequence(), start), record.length);
      }
    }
    if (order.inTransaction() && !isAhead()) {
      throw TrailFaults.corrupt(
          input.file(), input.rba(), "the durable end lies inside a transaction");
    }
    return null;
  }

  /** Whether all is read that was durable when the reader last looked. */
  public boolean atDurableEnd() {
    return !isBefore(durable.position());
  }

  private boolean isBefore(TrailPosition end) {
    return sequence() == end.sequence() ? input.rba() < end.rba() : sequence() < end.sequence();
  }

  private TrailPosition end() {
    return ahead == null ? durable.position() : ahead.end();
  }

  /** The header of the file that the last record came from. */
  public TrailHeader header() {
    return input.header();
  }

  /** Where the next record starts. */
  public TrailPosition position() {
    return new TrailPosition(sequence(), input.rba());
  }

  public Mark mark() {
    return new Mark(position(), decoder.known(), order.inTransaction());
  }

  /** Returns to a mark at or before the durable end. */
  public void reset(Mark mark) throws IOException {
    boolean wasAhead = isAhead();
    if (wasAhead) {
      takenBackAt = durable;
      ahead = null;
    }
    // Opening the file again drops the bytes that were buffered from past the durable end.
    if (wasAhead || mark.position.sequence() != sequence()) {
      switchTo(mark.position.sequence());
    }
    input.seek(mark.position.rba());
    decoder.restore(mark.tables);
    order.restart(mark.inTransaction);
  }

  private int sequence() {
    return input.header().sequence();
  }

  private long limit() throws IOException {
    return sequence() == end().sequence() ? end().rba() : input.finishedSize();
  }

  private boolean refreshEnd() throws IOException {
    if (ahead == null) {
      return refreshDurableEnd();
    }
    Ahead reached = ahead;
    WrittenEnd written = WrittenEnd.read(trail);
    if (refreshDurableEnd()) {
      ahead = null;
      return true;
    }
    if (written != null
        && written.continues(durable)
        && reached.end().isBefore(written.position())) {
      ahead = new Ahead(written.position(), reached.patience(), System.nanoTime());
      return true;
    }
    if (System.nanoTime() - reached.sinceNanos() > reached.patience().toNanos()) {
      throw new TakenBack();
    }
    return false;
  }

  private boolean refreshDurableEnd() throws IOException {
    DurableEnd end = DurableEnd.decode(announcements.read());
    if (end != null && !end.incarnation().equals(incarnation)) {
      throw new Fault(
          Code.TRAIL_MISMATCH,
          "Trail " + trail + " was begun anew while it was being read.",
          "Delete this group, copy the tables again, and add it on the new trail.");
    }
    if (end == null || end.position().isBefore(durable.position())) {
      return false;
    }
    if (isAhead() && end.generation() != durable.generation()) {
      throw new TakenBack();
    }
    boolean hasMoved = durable.position().isBefore(end.position());
    durable = end;
    return hasMoved;
  }

  private void switchTo(int sequence) throws IOException {
    RecordInput next = RecordInput.open(trail, incarnation, sequence);
    input.close();
    input = next;
  }

  /**
   * Returns the record's event, or null for a table definition, which is kept for the changes that
   * follow.
   */
  private @Nullable Event decode(byte[] record, long rba) {
    try {
      Event event = decoder.decode(record);
      if (event != null) {
        order.admit(event);
      }
      return event;
    } catch (IllegalArgumentException e) {
      throw TrailFaults.corrupt(input.file(), rba, String.valueOf(e.getMessage()));
    }
  }

  @Override
  public void close() throws IOException {
    try (announcements) {
      input.close();
    }
  }
}
