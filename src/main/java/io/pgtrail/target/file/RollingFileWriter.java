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
 * Writes lines to numbered files. The ledger says how much of the newest counts: data is synced
 * before it, and whatever a crash leaves past it is cut off. That file's name ends in {@code
 * .open}. It loses the ending only when all of it is committed, and is then never touched or missed
 * again.
 */
public final class RollingFileWriter implements MessageWriter {
  private static final int VERSION = Ledger.VERSION;

  /** The file beside the data. */
  public record Stored(
      int version, String writer, int sequence, long bytes, Instant begun, Ledger ledger) {}

  private final RollingFilesType.Options target;
  private final Path prefix;
  private final String writer;
  private final Path ledgerFile;
  private final ExclusiveLock lock;
  private Stored stored;
  private @Nullable LineFile open;

  /** {@code writer} tells this Replicat from all others. */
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
      // A kill may have left it, or a file's new name, in the page cache alone.
      DurableFiles.syncDirectory(DurableFiles.directoryOf(prefix));
      stored = found;
    }
    if (stored.bytes() > 0 && !Files.exists(file(true))) {
      stored = next();
    }
    if (Files.exists(file(false))
        || (found == null && Files.exists(file(true)) && Files.size(file(true)) > 0)) {
      throw new Fault(
          Code.CHECKPOINT_MOVED,
          file(false) + " has been written before, and the ledger beside it does not know that.",
          "Put the current " + ledgerFile.getFileName() + " back, or use another TARGETFILE.");
    }
    if (found == null) {
      record(stored);
    }
    if (Files.exists(file(true))) {
      open = new LineFile(file(true), stored.bytes());
    }
    return stored.ledger();
  }

  @Override
  public void write(List<Message> messages, TrailPosition position) throws IOException {
    if (open == null && !messages.isEmpty()) {
      open = new LineFile(file(true), 0);
      DurableFiles.syncDirectory(DurableFiles.directoryOf(prefix));
    }
    if (open != null) {
      open.write(messages);
    }
  }

  @Override
  public void commit(Ledger ledger) throws IOException {
    long bytes = open == null ? 0 : open.sync();
    record(
        new Stored(
            VERSION,
            writer,
            stored.sequence(),
            bytes,
            stored.bytes() == 0 ? Instant.now() : stored.begun(),
            ledger));
    if (open != null
        && bytes > 0
        && (bytes >= target.bytes()
            || ledger.isEmpty()
            || stored.begun().plus(target.age()).isBefore(Instant.now()))) {
      open.close();
      open = null;
      Files.move(file(true), file(false), StandardCopyOption.ATOMIC_MOVE);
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

  private Path file(boolean isOpen) {
    return prefix.resolveSibling(
        String.format(
            Locale.ROOT,
            "%s%09d.jsonl%s",
            prefix.getFileName(),
            stored.sequence(),
            isOpen ? ".open" : ""));
  }

  @Override
  public void rollBack() throws IOException {
    if (open != null) {
      open.cutTo(stored.bytes());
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
