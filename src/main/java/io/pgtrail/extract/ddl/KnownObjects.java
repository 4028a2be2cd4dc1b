package io.pgtrail.extract.ddl;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.disk.Checksums;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.schema.DbObject;
import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The source's objects as they were at the point that the stream has reached.
 *
 * <p>The descriptions are in a file that only grows, and the heap has just their places. A
 * transaction's lines are synced before its commit goes to a trail, and opening the file cuts off
 * those at or after the checkpoint. So after a crash it is as of the checkpoint again. One thread
 * uses it, for one connection.
 */
public final class KnownObjects implements Closeable {
  private static final int VERSION = 1;
  private static final String EXTENSION = "obj";
  private static final long MIN_GARBAGE_BYTES = 4L << 20;

  private static final int MAX_RENAMED_LABELS = 500;
  private static final DbObject.Id LABELS = new DbObject.Id("labels", 0);

  /** The line of this id says that there has been a seed. */
  private static final DbObject.Id SEEDED = new DbObject.Id("seeded", 0);

  /** The line of this id says that no command has gone undescribed since. */
  private static final DbObject.Id COMPLETE = new DbObject.Id("complete", 0);

  /** This id has a line for each transaction with DDL, even if that has changed no description. */
  private static final DbObject.Id COMMANDED = new DbObject.Id("commanded", 0);

  /**
   * A line of this catalog says that a transaction may have changed the object of its OID unseen.
   */
  private static final String DOUBTED = "doubted";

  /**
   * An object, with what the stream has told of it.
   *
   * @param formerNames the names that a schema has had, under which open transactions may have
   *     written
   * @param awaitsJoin whether TABLE takes it since some DDL, and it has yet to join the publication
   * @param renamedLabels the latest renames of all enums, which only one line has
   */
  public record Known(
      int version,
      @Nullable DbObject object,
      List<String> formerNames,
      boolean awaitsJoin,
      @Nullable List<RenamedLabels.Rename> renamedLabels) {}

  /**
   * The place of a line. {@code earlier} leads to the object's older lines, which older snapshots
   * saw.
   */
  private record Line(
      long offset, int length, long xid, boolean isDrop, long[] keys, @Nullable Line earlier) {}

  private static final Known UNKNOWN = new Known(VERSION, null, List.of(), false, null);
  private static final long[] NO_KEYS = {0};

  private final Path file;
  private final Map<DbObject.Id, Line> lines = new LinkedHashMap<>();
  private @Nullable FileChannel channel;
  private long size;
  private long liveBytes;
  private Lsn lastCommit = Lsn.ZERO;
  private long syncedSize;
  private volatile boolean isComplete;

  public KnownObjects(Path file, Lsn checkpoint) throws IOException {
    this.file = file;
    load(checkpoint);
  }

  public static Path file(Home home, GroupName extract) {
    return home.checkpointFile(extract, EXTENSION);
  }

  private void load(Lsn checkpoint) throws IOException {
    if (!Files.exists(file)) {
      return;
    }
    // Latin-1 has one character for each byte, so the lengths of the lines are their bytes.
    try (BufferedReader reader = Files.newBufferedReader(file, ISO_8859_1)) {
      boolean isPastEnd = false;
      for (String text = reader.readLine(); text != null; text = reader.readLine()) {
        String[] fields = text.split(" ", 8);
        boolean counts =
            fields.length == 8
                && fields[0].equals(
                    checksum(text.substring(fields[0].length() + 1).getBytes(ISO_8859_1)))
                && Lsn.parse(fields[1]).isBefore(checkpoint);
        if (counts && isPastEnd) {
          throw new Fault(
              Code.FILE_DAMAGED,
              file + " is damaged at byte " + size + ".",
              "Delete it and start the Extract, which reads the catalog anew. It lists the DDL that it cannot replicate meanwhile.");
        }
        isPastEnd |= !counts;
        if (counts) {
          long[] keys =
              Arrays.stream(fields[6].split(",", -1)).mapToLong(Long::parseLong).toArray();
          index(
              new DbObject.Id(fields[3], Long.parseLong(fields[4])),
              Long.parseLong(fields[2]),
              fields[5].equals("-"),
              keys,
              text.length() + 1);
        }
      }
    }
    channel().truncate(size).force(true);
    syncedSize = size;
  }

  private static String checksum(byte[] bytes) {
    return Integer.toHexString(Checksums.crc32c(bytes, 0, bytes.length));
  }

  private FileChannel channel() throws IOException {
    if (channel == null) {
      if (!Files.exists(file)) {
        // The definitions of functions may hold what not everybody is to read.
        DurableFiles.publish(file, new byte[0], DurableFiles.OWNER_ONLY);
      }
      channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE);
    }
    return channel;
  }

  private void index(DbObject.Id id, long xid, boolean isDrop, long[] keys, int length) {
    Line earlier = lines.get(id);
    lines.put(id, new Line(size, length, xid, isDrop, keys, earlier));
    size += length;
    liveBytes +=
        (isDrop ? 0 : length) - (earlier == null || earlier.isDrop() ? 0 : earlier.length());
    if (id.equals(COMPLETE)) {
      isComplete = !isDrop;
    }
  }

  /** Whether a seed has told of every object. Any thread may ask. */
  public boolean isComplete() {
    return isComplete;
  }

  /** Whether there has been a seed, though a command may have gone undescribed since. */
  boolean hasBeenSeeded() {
    return lines.containsKey(SEEDED);
  }

  void setComplete(boolean complete, Lsn commit) {
    if (complete) {
      append(SEEDED, false, NO_KEYS, UNKNOWN, 0, commit);
    }
    append(COMPLETE, !complete, NO_KEYS, UNKNOWN, 0, commit);
  }

  /** Notes that a transaction has run a command, and returns the last other that has. */
  long noteCommand(long xid, Lsn commit) {
    if (writerOf(COMMANDED) != xid) {
      append(COMMANDED, false, NO_KEYS, UNKNOWN, xid, commit);
    }
    return writerBesides(COMMANDED, xid);
  }

  /** Asks for a seed, whose news of this object and its parts are to be replicated. */
  void doubt(long oid, long xid, Lsn commit) {
    if (doubterOf(oid) != xid) {
      append(new DbObject.Id(DOUBTED, oid), false, NO_KEYS, UNKNOWN, xid, commit);
    }
    if (isComplete) {
      setComplete(false, commit);
    }
  }

  /** Returns the last transaction that has put the object in doubt; 0 if it is not in doubt. */
  long doubterOf(long oid) {
    DbObject.Id id = new DbObject.Id(DOUBTED, oid);
    return has(id) ? writerOf(id) : 0;
  }

  boolean hasDoubts() {
    return ids().stream().anyMatch(id -> id.catalog().equals(DOUBTED));
  }

  /** Returns the object as it is now, or null if it is unknown or gone. */
  public @Nullable DbObject get(DbObject.Id id) {
    return known(id).object();
  }

  Known known(DbObject.Id id) {
    return read(lines.get(id));
  }

  boolean has(DbObject.Id id) {
    Line line = lines.get(id);
    return line != null && !line.isDrop();
  }

  /** Returns the transaction that last changed the object; 0 if none is known. */
  long writerOf(DbObject.Id id) {
    Line line = lines.get(id);
    return line == null ? 0 : line.xid();
  }

  /**
   * The same, but for one transaction, whose rename may have changed an object that it has not
   * seen.
   */
  long writerBesides(DbObject.Id id, long xid) {
    Line line = lines.get(id);
    while (line != null && line.xid() == xid) {
      line = line.earlier();
    }
    return line == null ? 0 : line.xid();
  }

  /**
   * Returns the last transaction that has changed the object or put it in doubt; 0 if none is
   * known.
   */
  long lastToTouch(DbObject object) {
    return Stream.of(
            object.id(),
            new DbObject.Id(DOUBTED, object.id().oid()),
            new DbObject.Id(DOUBTED, object.tableOid()))
        .filter(id -> has(id) || id.equals(object.id()))
        .flatMap(id -> Stream.ofNullable(lines.get(id)))
        .max(Comparator.comparingLong(Line::offset))
        .map(Line::xid)
        .orElse(0L);
  }

  /** Returns the object as a snapshot saw it, or null if it saw none that is still known. */
  @Nullable DbObject asOf(DbObject.Id id, XidSnapshot snapshot) {
    Line line = lines.get(id);
    while (line != null && !snapshot.sees(line.xid())) {
      line = line.earlier();
    }
    return read(line).object();
  }

  /** Whether an older description of the object has this name. */
  boolean wasCalled(DbObject.Id id, TableName name) {
    return Stream.iterate(lines.get(id), Objects::nonNull, Line::earlier)
        .map(line -> read(line).object())
        .anyMatch(object -> object != null && object.name().equals(name));
  }

  List<DbObject.Id> ids() {
    return lines.keySet().stream().filter(id -> has(id) && id.oid() != 0).toList();
  }

  /**
   * Returns the objects that belong to, inherit from or need one of these OIDs, and maybe others.
   */
  List<DbObject> referringTo(Collection<Long> oids) {
    long[] wanted = oids.stream().mapToLong(Long::longValue).sorted().toArray();
    List<DbObject> found = new ArrayList<>();
    for (Line line : wanted.length == 0 ? List.<Line>of() : lines.values()) {
      for (long key : line.keys()) {
        if (Arrays.binarySearch(wanted, key) >= 0) {
          Stream.ofNullable(read(line).object()).forEach(found::add);
          break;
        }
      }
    }
    return found;
  }

  /**
   * Returns the objects that have one of these names or mention such a schema, and maybe others.
   */
  List<DbObject> naming(Collection<String> names) {
    return referringTo(names.stream().map(KnownObjects::keyOf).toList());
  }

  /** A name's key is negative, and so no OID. */
  private static long keyOf(String name) {
    return -1 - Integer.toUnsignedLong(name.hashCode());
  }

  private static long[] keysOf(DbObject object) {
    List<DbObject.Reference> others =
        Stream.concat(object.needs().stream(), object.parents().stream()).toList();
    Stream<String> schemas =
        Stream.of(
                Stream.of(object.name()),
                object.lineage().stream(),
                others.stream().map(DbObject.Reference::name))
            .flatMap(names -> names)
            .map(TableName::schema);
    return Stream.of(
            Stream.of(object.tableOid(), keyOf(object.name().name())),
            others.stream().map(other -> other.id().oid()),
            schemas.map(KnownObjects::keyOf))
        .flatMap(keys -> keys)
        .distinct()
        .mapToLong(Long::longValue)
        .toArray();
  }

  /** Records an object's new description, or its end if that is null. */
  void put(DbObject.Id id, @Nullable DbObject object, long xid, Lsn commit) {
    Known old = known(id);
    put(id, object, old.formerNames(), old.awaitsJoin(), xid, commit);
  }

  private void put(
      DbObject.Id id,
      @Nullable DbObject object,
      List<String> formerNames,
      boolean awaitsJoin,
      long xid,
      Lsn commit) {
    if (object == null) {
      append(id, true, NO_KEYS, UNKNOWN, xid, commit);
    } else {
      append(
          id,
          false,
          keysOf(object),
          new Known(VERSION, object, formerNames, awaitsJoin, null),
          xid,
          commit);
    }
  }

  List<RenamedLabels.Rename> renamedLabels() {
    return requireNonNullElse(known(LABELS).renamedLabels(), List.of());
  }

  void addRenamedLabel(RenamedLabels.Rename rename) {
    List<RenamedLabels.Rename> all = renamedLabels();
    List<RenamedLabels.Rename> kept =
        Stream.concat(all.stream().skip(all.size() < MAX_RENAMED_LABELS ? 0 : 1), Stream.of(rename))
            .toList();
    append(
        LABELS,
        false,
        NO_KEYS,
        new Known(VERSION, null, List.of(), false, kept),
        0,
        rename.commit());
  }

  void addFormerName(DbObject.Id schema, String name, Lsn commit) {
    Known old = known(schema);
    put(
        schema,
        old.object(),
        Stream.concat(old.formerNames().stream(), Stream.of(name)).distinct().toList(),
        false,
        writerOf(schema),
        commit);
  }

  /** Whether the schema that is now called {@code name} has once been called {@code former}. */
  public boolean wasSchemaCalled(String name, String former) {
    return lines.keySet().stream()
        .filter(id -> id.catalog().equals("pg_namespace"))
        .map(this::known)
        .anyMatch(
            schema ->
                schema.object() != null
                    && schema.object().name().name().equals(name)
                    && schema.formerNames().contains(former));
  }

  void setAwaitsJoin(DbObject.Id table, boolean awaits, Lsn commit) {
    Known old = known(table);
    if (old.awaitsJoin() != awaits) {
      put(table, old.object(), old.formerNames(), awaits, writerOf(table), commit);
    }
  }

  private void append(
      DbObject.Id id, boolean isDrop, long[] keys, Known known, long xid, Lsn commit) {
    try {
      String fields =
          String.join(
              " ",
              commit.toString(),
              Long.toString(xid),
              id.catalog(),
              Long.toString(id.oid()),
              isDrop ? "-" : "+",
              Arrays.stream(keys).mapToObj(Long::toString).collect(joining(",")),
              Json.line(known));
      byte[] bytes = (checksum(fields.getBytes(UTF_8)) + " " + fields + "\n").getBytes(UTF_8);
      DurableFiles.write(channel(), size, bytes, bytes.length);
      index(id, xid, isDrop, keys, bytes.length);
      lastCommit = commit;

    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Known read(@Nullable Line line) {
    if (line == null || line.isDrop()) {
      return UNKNOWN;
    }
    try {
      return Json.decode(
          new String(bytesOf(line), UTF_8).split(" ", 8)[7], Known.class, VERSION, file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private byte[] bytesOf(Line line) throws IOException {
    return Channels.newInputStream(channel().position(line.offset())).readNBytes(line.length());
  }

  /** Makes the lines of the transaction that is ending durable. */
  void sync() throws IOException {
    if (syncedSize < size) {
      channel().force(false);
      syncedSize = size;
    }
  }

  /**
   * Forgets the objects that are gone and all older descriptions, if they are many and no restart
   * can need them.
   */
  public void compact(Lsn checkpoint) throws IOException {
    if (size - liveBytes < Math.max(MIN_GARBAGE_BYTES, liveBytes)
        || !lastCommit.isBefore(checkpoint)) {
      return;
    }
    DurableFiles.publish(
        file,
        out -> {
          for (Line line : lines.values()) {
            if (!line.isDrop()) {
              DurableFiles.write(out, out.size(), bytesOf(line), line.length());
            }
          }
        },
        DurableFiles.OWNER_ONLY);
    close();
    lines.clear();
    size = 0;
    liveBytes = 0;
    load(checkpoint);
  }

  /**
   * Takes back the lines of an unfinished transaction, which may be one that TABLE has refused for
   * what it would show.
   */
  @Override
  public void close() throws IOException {
    try (FileChannel open = channel) {
      channel = null;
      if (open != null) {
        open.truncate(syncedSize);
      }
    }
  }
}
