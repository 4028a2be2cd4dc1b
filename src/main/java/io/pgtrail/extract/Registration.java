package io.pgtrail.extract;

import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SourceId;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What an Extract has on its source. It is saved before any of that is created, so that whatever a
 * crash leaves there can be found and removed.
 *
 * @param publications our own; none if the role may not create any
 * @param markerKey proves that a message in the WAL is ours, since any role can emit one
 * @param consistentPoint where the slot begins; null until it exists
 * @param started whether the first start has brought the tables in
 */
public record Registration(
    int version,
    String slot,
    List<String> publications,
    SourceId source,
    int timeline,
    String markerKey,
    @Nullable Lsn consistentPoint,
    Instant registered,
    boolean started) {

  static final int VERSION = 1;

  private static final String EXTENSION = "reg";

  public static @Nullable Registration read(Home home, GroupName group) throws IOException {
    return Json.read(home.checkpointFile(group, EXTENSION), Registration.class, VERSION);
  }

  /** Returns the path of the Extract's {@code WriteCheckpoint}. */
  public static Path checkpointFile(Home home, GroupName group) {
    return home.checkpointFile(group, "cpe");
  }

  static void delete(Home home, GroupName group) throws IOException {
    DurableFiles.delete(home.checkpointFile(group, EXTENSION));
  }

  Registration save(Home home, GroupName group) throws IOException {
    DurableFiles.publish(home.checkpointFile(group, EXTENSION), Json.encode(this));
    return this;
  }

  Registration withSlotAt(Lsn lsn) {
    return with(publications, lsn, Instant.now(), started);
  }

  Registration withPublications(List<String> names) {
    return with(names, consistentPoint, registered, started);
  }

  Registration afterFirstStart() {
    return with(publications, consistentPoint, registered, true);
  }

  private Registration with(List<String> names, @Nullable Lsn lsn, Instant time, boolean begun) {
    return new Registration(version, slot, names, source, timeline, markerKey, lsn, time, begun);
  }

  /** Returns the SQL that removes the slot and the publications by hand. */
  public String removalSql() {
    String drop = "SELECT pg_drop_replication_slot('" + slot + "');";
    return publications.isEmpty()
        ? drop
        : drop + " DROP PUBLICATION " + String.join(", ", publications) + ";";
  }
}
