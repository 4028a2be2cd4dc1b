package io.pgtrail.admin.inspect;

import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailFile;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailRecord;
import io.pgtrail.trail.encryption.Wallet;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A read-only cursor over trail files. It registers as no reader, so it never delays a purge. */
public final class TrailBrowser implements Closeable {
  /**
   * A trail record as logdump shows it.
   *
   * @param lsn its transaction's commit LSN; null if that began in a file that was not read
   * @param own what it is for, if it begins a transaction that the source never ran, or a new
   *     source
   */
  public record Entry(
      int sequence,
      long rba,
      int length,
      String type,
      @Nullable Lsn lsn,
      @Nullable Instant time,
      List<TableName> tables,
      @Nullable Map<String, @Nullable String> before,
      @Nullable Map<String, @Nullable String> after,
      @Nullable String own) {
    private Entry withValues(RowChange change) {
      return new Entry(
          sequence,
          rba,
          length,
          type,
          lsn,
          time,
          tables,
          change.oldValues(),
          change.newValues(),
          own);
    }
  }

  /** How many records there are of each type, in all and for each table. */
  public record Count(
      long records, long bytes, Map<String, Long> types, Map<String, Map<String, Long>> tables) {}

  /** A file in which every checksum matched. */
  public record Verified(String file, long records, long unfinishedBytes) {}

  private final List<Path> files;
  private final List<Predicate<Entry>> filters = new ArrayList<>();
  private TrailFile file;
  private int index;
  private Event.@Nullable Begin transaction;
  private @Nullable Event last;

  private final Wallet wallet;

  private TrailBrowser(List<Path> files, Wallet wallet) throws IOException {
    this.wallet = wallet;
    this.files = new ArrayList<>(files);
    file = TrailFile.open(files.get(0), wallet);
  }

  /** Opens one file, or all files of a trail such as dirdat/aa. */
  public static TrailBrowser open(Path fileOrTrail, Wallet wallet) throws IOException {
    return new TrailBrowser(filesOf(fileOrTrail), wallet);
  }

  private static List<Path> filesOf(Path fileOrTrail) throws IOException {
    Trail trail = new Trail(fileOrTrail);
    List<Path> files =
        Files.isRegularFile(fileOrTrail)
            ? List.of(fileOrTrail)
            : trail.sequences().stream().map(trail::file).toList();
    if (files.isEmpty()) {
      throw new Fault(
          Code.TRAIL_FILE_MISSING,
          fileOrTrail + " is neither a trail file nor a trail.",
          "Name a file such as dirdat/aa000000000, or its trail, dirdat/aa. Paths start at the home.");
    }
    return files;
  }

  /** Reads every record, and throws at the first damaged record or missing file. */
  public static void verify(Path fileOrTrail, Wallet wallet, Consumer<Verified> passed)
      throws IOException {
    TrailHeader before = null;
    List<Path> files = filesOf(fileOrTrail);
    for (Path path : files) {
      try (TrailFile file = TrailFile.open(path, wallet)) {
        if (before != null && !file.header().follows(before)) {
          throw new Fault(
              Code.TRAIL_FILE_MISSING,
              "Trail file %s does not follow the one before it: number %s is missing, or this one is of another trail."
                  .formatted(path, before.sequence() + 1),
              "Restore that file from a copy.");
        }
        long records = 0;
        while (file.next() != null) {
          records++;
        }
        if (!file.isClosed()
            && !file.isAtDurableEnd()
            && !path.equals(files.get(files.size() - 1))) {
          throw new Fault(
              Code.TRAIL_CORRUPT,
              "Trail file " + path + " is cut short at RBA " + file.rba() + ".",
              "Restore it from a copy.");
        }
        passed.accept(new Verified(path.toString(), records, file.unfinishedBytes()));
        before = file.header();
      }
    }
  }

  public Path path() {
    return file.path();
  }

  public TrailHeader header() {
    return file.header();
  }

  public long rba() {
    return file.rba();
  }

  /** A record is shown or counted only if it passes all of these filters. */
  public List<Predicate<Entry>> filters() {
    return filters;
  }

  public static Predicate<Entry> ofTables(List<TablePattern> patterns) {
    return entry ->
        entry.tables().stream()
            .anyMatch(table -> patterns.stream().anyMatch(pattern -> pattern.matches(table)));
  }

  public static Predicate<Entry> between(@Nullable Lsn first, @Nullable Lsn last) {
    return entry ->
        entry.lsn() != null
            && (first == null || !entry.lsn().isBefore(first))
            && (last == null || !entry.lsn().isAfter(last));
  }

  /** Goes to the first record at or after this offset of the present file. */
  public void seek(long rba) throws IOException {
    file.seek(rba);
    transaction = file.transaction();
  }

  /** Goes on to the file that follows this one; false if there is none. */
  public boolean nextFile() throws IOException {
    Trail trail = Trail.of(file.path());
    if (index + 1 == files.size()
        && trail != null
        && Files.exists(trail.file(header().sequence() + 1))) {
      files.add(trail.file(header().sequence() + 1));
    }
    return advance();
  }

  private boolean advance() throws IOException {
    if (index + 1 == files.size()) {
      return false;
    }
    file.close();
    file = TrailFile.open(files.get(++index), wallet);
    return true;
  }

  /** Returns the next record that passes the filters, or null at the end. */
  public @Nullable Entry next() throws IOException {
    for (Entry entry = read(); entry != null; entry = read()) {
      if (passes(entry)) {
        return last instanceof RowChange change ? entry.withValues(change) : entry;
      }
    }
    return null;
  }

  /** Returns the next event, ignoring the filters, or null at the end. */
  @Nullable Event nextEvent() throws IOException {
    return read() == null ? null : last;
  }

  /** Returns the current or last transaction, or null if it began in a file that was not read. */
  Event.@Nullable Begin transaction() {
    return transaction;
  }

  /** Skips the rest of this transaction, and returns its commit, or null at the end. */
  public @Nullable Entry endOfTransaction() throws IOException {
    Entry entry = read();
    while (entry != null && !(last instanceof Event.Commit)) {
      entry = read();
    }
    return entry;
  }

  /** Counts the remaining records, which moves the cursor to the end. */
  public Count count() throws IOException {
    long records = 0;
    long bytes = 0;
    Map<String, Long> types = new TreeMap<>();
    Map<String, Map<String, Long>> tables = new TreeMap<>();
    for (Entry entry = read(); entry != null; entry = read()) {
      if (passes(entry)) {
        records++;
        bytes += entry.length();
        types.merge(entry.type(), 1L, Long::sum);
        for (TableName table : entry.tables()) {
          tables
              .computeIfAbsent(table.toString(), unused -> new TreeMap<>())
              .merge(entry.type(), 1L, Long::sum);
        }
      }
    }
    return new Count(records, bytes, types, tables);
  }

  private boolean passes(Entry entry) {
    return filters.stream().allMatch(filter -> filter.test(entry));
  }

  private @Nullable Entry read() throws IOException {
    TrailRecord record = file.next();
    while (record == null && advance()) {
      record = file.next();
    }
    if (record == null) {
      return null;
    }
    Event event = record.event();
    last = event;
    transaction = event instanceof Event.Begin begin ? begin : transaction;
    Lsn lsn = transaction == null ? null : transaction.commitLsn();
    Instant time = transaction == null ? null : transaction.commitTime();
    if (event instanceof Event.Heartbeat beat) {
      lsn = beat.lsn();
      time = beat.sourceTime();
    } else if (event instanceof Event.NewSource source) {
      lsn = source.lsn();
      time = null;
    }
    return new Entry(
        record.position().sequence(),
        record.position().rba(),
        record.length(),
        event.typeName(),
        lsn,
        time,
        event.tables().stream().map(TableDefinition::name).toList(),
        null,
        null,
        purposeOf(event));
  }

  private static @Nullable String purposeOf(Event event) {
    if (event instanceof Event.NewSource source) {
      return "the source is " + source.epoch().source() + " from here on";
    }
    if (event instanceof Event.Begin begin && begin.isExtractsOwn()) {
      String content = begin.isOfGap() ? "the tables of a gap" : "sequence values";
      return "Extract's own: " + (begin.isOfSnapshot() ? "a load's rows" : content);
    }
    return null;
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
