package io.pgtrail.extract;

import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The tables that an Extract captures, by OID, with the partitioned tables above them.
 *
 * <p>The stream does not say whose partition a table is, and the catalog forgets when it is dropped
 * or detached, while its last changes may still be on their way. So an entry is on disk before its
 * table is published, and stays until the trail has passed the point where the table was gone.
 */
public final class KnownTables {
  private static final int VERSION = 1;
  private static final String EXTENSION = "tbl";

  /**
   * A table that is captured, or was until recently.
   *
   * @param formerName the name under which it was captured before its last rename
   * @param since the LSN from which it is known to be captured
   * @param goneAt an LSN by which it was no longer captured; null while it is
   */
  public record KnownTable(
      int oid,
      TableName name,
      @Nullable TableName formerName,
      List<TableName> ancestors,
      Lsn since,
      @Nullable Lsn goneAt) {
    KnownTable goneBy(Lsn lsn) {
      return new KnownTable(oid, name, formerName, ancestors, since, lsn);
    }
  }

  /** The content of the file in dirchk. */
  public record Stored(int version, List<KnownTable> tables) {}

  private final Path file;
  private volatile Map<Integer, KnownTable> entries;
  private volatile Lsn durable = Lsn.ZERO;

  private KnownTables(Path file, List<KnownTable> tables) {
    this.file = file;
    this.entries = tables.stream().collect(Collectors.toMap(KnownTable::oid, Function.identity()));
  }

  public static KnownTables load(Home home, GroupName group) throws IOException {
    Path file = home.checkpointFile(group, EXTENSION);
    Stored stored = Json.read(file, Stored.class, VERSION);
    return new KnownTables(file, stored == null ? List.of() : stored.tables());
  }

  public static void delete(Home home, GroupName group) throws IOException {
    DurableFiles.delete(home.checkpointFile(group, EXTENSION));
  }

  @Nullable KnownTable find(int oid) {
    return entries.get(oid);
  }

  public Collection<KnownTable> all() {
    return entries.values();
  }

  public void trailReached(Lsn lsn) {
    durable = lsn;
  }

  public boolean hasTrailReached(Lsn lsn) {
    return !durable.isBefore(lsn);
  }

  /**
   * Records which tables are captured as of {@code walEnd}, and returns those that were not before.
   */
  public List<SourceTable> update(List<SourceTable> captured, Lsn walEnd) throws IOException {
    Map<Integer, KnownTable> before = entries;
    Map<Integer, KnownTable> after = new HashMap<>();
    for (KnownTable entry : before.values()) {
      if (entry.goneAt() == null) {
        after.put(entry.oid(), entry.goneBy(walEnd));
      } else if (durable.isBefore(entry.goneAt())) {
        after.put(entry.oid(), entry);
      }
    }
    for (SourceTable table : captured) {
      KnownTable old = before.get(table.oid());
      TableName formerName =
          old == null ? null : old.name().equals(table.name()) ? old.formerName() : old.name();
      Lsn since = old != null ? old.since() : before.isEmpty() ? Lsn.ZERO : walEnd;
      after.put(
          table.oid(),
          new KnownTable(table.oid(), table.name(), formerName, table.ancestors(), since, null));
    }
    if (!after.equals(before)) {
      DurableFiles.publish(file, Json.encode(new Stored(VERSION, List.copyOf(after.values()))));
      entries = after;
    }
    return captured.stream()
        .filter(
            table -> !before.containsKey(table.oid()) || before.get(table.oid()).goneAt() != null)
        .toList();
  }
}
