package io.pgtrail.extract;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SourceId;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.trail.WriteCheckpoint;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What an Extract has on its source. It is saved before any of that is created, so that whatever a
 * crash leaves there can be found and removed.
 *
 * @param publications our own; none if the role may not create any
 * @param markerKey proves that a message in the WAL is ours, since any role can emit one
 * @param consistentPoint where the slot begins; null until it exists
 * @param started whether the first start has brought the tables in
 * @param succession null if the slot is the first of its trail, and was made for it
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
    boolean started,
    @Nullable Succession succession) {

  public static final int VERSION = 2;

  /**
   * How a slot has come to carry on an earlier stream.
   *
   * @param trailSource the first source of that stream, under which its readers keep their
   *     checkpoints
   * @param takeovers how often the slot has passed to another host
   * @param keepsOids whether the tables have the OIDs that the earlier stream gave them
   * @param takenAt the end of the source's WAL when this Extract took over; null until it has
   */
  public record Succession(
      Cause cause,
      SourceId trailSource,
      int epoch,
      int takeovers,
      boolean keepsOids,
      @Nullable Lsn takenAt) {
    public enum Cause {
      ADOPTION,
      RESET,
      CUTOVER
    }
  }

  private static final String EXTENSION = "reg";

  public static @Nullable Registration read(Home home, GroupName group) throws IOException {
    return Json.read(home.checkpointFile(group, EXTENSION), Registration.class, VERSION);
  }

  /** Returns the path of the Extract's {@code WriteCheckpoint}. */
  public static Path checkpointFile(Home home, GroupName group) {
    return home.checkpointFile(group, "cpe");
  }

  public static void delete(Home home, GroupName group) throws IOException {
    DurableFiles.delete(home.checkpointFile(group, EXTENSION));
  }

  public Registration save(Home home, GroupName group) throws IOException {
    DurableFiles.publish(home.checkpointFile(group, EXTENSION), Json.encode(this));
    return this;
  }

  public Registration withSlotAt(Lsn lsn) {
    return with(publications, lsn, Instant.now(), started);
  }

  public Registration withPublications(List<String> names) {
    return with(names, consistentPoint, registered, started);
  }

  Registration afterFirstStart() {
    return with(publications, consistentPoint, registered, true);
  }

  private Registration with(List<String> names, @Nullable Lsn lsn, Instant time, boolean begun) {
    return new Registration(
        VERSION, slot, names, source, timeline, markerKey, lsn, time, begun, succession);
  }

  public Registration takenOverAt(Lsn lsn) {
    Succession was = requireNonNull(succession);
    return new Registration(
        VERSION,
        slot,
        publications,
        source,
        timeline,
        markerKey,
        consistentPoint,
        registered,
        started,
        new Succession(
            was.cause(), was.trailSource(), was.epoch(), was.takeovers(), was.keepsOids(), lsn));
  }

  /** Returns the source that the headers of its trails name. */
  public SourceId trailSource() {
    return succession == null ? source : succession.trailSource();
  }

  public SourceId.Epoch epoch() {
    return new SourceId.Epoch(succession == null ? 0 : succession.epoch(), source);
  }

  public int takeovers() {
    return succession == null ? 0 : succession.takeovers();
  }

  /**
   * Whether the slot may have messages at this LSN that another host has signed with its own key.
   */
  public boolean isOfEarlierHost(Lsn commit) {
    return succession != null
        && succession.cause() == Succession.Cause.ADOPTION
        && commit.isBefore(requireNonNull(succession.takenAt()));
  }

  /** Returns the checkpoint of an Extract that has read nothing from this slot. */
  public WriteCheckpoint beginning() {
    return new WriteCheckpoint(0, requireNonNull(consistentPoint), timeline, Map.of(), null);
  }

  /** Returns the SQL that removes the slot and the publications by hand. */
  public String removalSql() {
    String drop = "SELECT pg_drop_replication_slot('" + slot + "');";
    return publications.isEmpty()
        ? drop
        : drop + " DROP PUBLICATION " + String.join(", ", publications) + ";";
  }
}
