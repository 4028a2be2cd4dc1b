package io.pgtrail.target.file;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.target.event.Ledger;
import io.pgtrail.target.event.MessageWriter;
import io.pgtrail.target.format.Message;
import io.pgtrail.trail.TrailPosition;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Writes lines to numbered files, each line exactly once. The ledger has the committed length of
 * the newest file. Data is synced before the ledger, and a restart cuts off whatever a crash has
 * left past that length. The newest file ends in {@code .open}. It loses that suffix only when all
 * of it is committed, and a consumer may then move or delete it.
 */
public final class RollingFileWriter implements MessageWriter {
  private static final int VERSION = Ledger.VERSION;

  /** The ledger's file, which lies beside the data. */
  public record Stored(
      int version, String writer, int sequence, long bytes, Instant begun, Ledger ledger) {}

  private final RollingFilesType.Options target;
  private final Path prefix;
  private final String writer;
  private final Path ledgerFile;
  private final ExclusiveLock lock;
  private Stored stored;
  private @Nullable LineFile open;

  /** {@code writer} identifies the Replicat, so that no other one appends to its files. */
  RollingFileWriter(RollingFilesType.Options target, Path prefix, String writer)
      throws IOException {
    this.target = target;
    this.prefix = prefix;
    this.writer = writer;
    ledgerFile = prefix.resolveSibling("." + prefix.getFileName() + ".ledger");
    stored = new Stored(VERSION, writer, 0, 0, Instant.now(), Ledger.EMPTY);
    ExclusiveLock acquired =
        ExclusiveLock.tryAcquire(prefix.resolveSibling("." + prefix.getFileName() + ".lock"));
    if (acquired == null) {
      throw taken("another process");
    }
    lock = acquired;
  }

  private Fault taken(String other) {
    return new Fault(
        Code.CHECKPOINT_MOVED,
        "The files " + prefix + "* are written by " + other + ".",
        "Give each Replicat a TARGETFILE of its own.");
  }

  @Override
  public Ledger resume() throws IOException {
    Stored found = Json.read(ledgerFile, Stored.class, VERSION);
    if (found != null && !found.writer().equals(writer) && !found.ledger().isEmpty()) {
      throw taken(found.writer());
    }
    if (found != null) {
      // A kill may have left the ledger, or a file's new name, only in the page cache.
      DurableFiles.syncDirectory(DurableFiles.directoryOf(prefix));
      stored = found;
    }
    if (stored.bytes() > 0 && !Files.exists(openFile())) {
      stored = next();
    }
    if (Files.exists(finishedFile())
        || (found == null && Files.exists(openFile()) && Files.size(openFile()) > 0)) {
      throw new Fault(
          Code.CHECKPOINT_MOVED,
          finishedFile() + " has been written before, and the ledger beside it does not know that.",
          "Put the current " + ledgerFile.getFileName() + " back, or use another TARGETFILE.");
    }
    if (found == null) {
      record(stored);
    }
    if (Files.exists(openFile())) {
      open = new LineFile(openFile(), stored.bytes());
    }
    return stored.ledger();
  }

  @Override
  public void write(List<Message> messages, TrailPosition position) throws IOException {
    if (open == null && !messages.isEmpty()) {
      open = new LineFile(openFile(), 0);
      DurableFiles.syncDirectory(DurableFiles.directoryOf(prefix));
    }
    if (open != null) {
      open.write(messages);
    }
  }

  @Override
  public void commit(Ledger ledger) throws IOException {
    long bytes = open == null ? 0 : open.sync();
    Instant begun = stored.bytes() == 0 ? Instant.now() : stored.begun();
    record(new Stored(VERSION, writer, stored.sequence(), bytes, begun, ledger));
    boolean isDue = bytes >= target.bytes() || begun.plus(target.age()).isBefore(Instant.now());
    if (open != null && bytes > 0 && (isDue || ledger.isEmpty())) {
      open.close();
      open = null;
      Files.move(openFile(), finishedFile(), StandardCopyOption.ATOMIC_MOVE);
      DurableFiles.syncDirectory(DurableFiles.directoryOf(prefix));
      stored = next();
    }
  }

  private void record(Stored now) throws IOException {
    DurableFiles.publish(ledgerFile, Json.encode(now));
    stored = now;
  }

  private Stored next() {
    return new Stored(VERSION, writer, stored.sequence() + 1, 0, Instant.now(), stored.ledger());
  }

  private Path finishedFile() {
    String number = String.format(Locale.ROOT, "%09d", stored.sequence());
    return prefix.resolveSibling(prefix.getFileName() + number + ".jsonl");
  }

  private Path openFile() {
    return prefix.resolveSibling(finishedFile().getFileName() + ".open");
  }

  @Override
  public void rollBack() throws IOException {
    if (open != null) {
      open.truncate(stored.bytes());
    }
  }

  @Override
  public void close() throws IOException {
    try (lock) {
      if (open != null) {
        open.close();
      }
    }
  }
}
