package io.pgtrail.target.postgres;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.GroupName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.schema.DbObject;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.commons.lang3.function.Failable;

/**
 * What loads and DDL have left for CUTOVER to do on a Replicat's target. It is on disk before
 * anything is left out, and a crash leaves the old file or the new.
 *
 * @param wholeDatabase whether CREATETABLES ALL has run, so that settings, unlogged tables and
 *     materialized views follow
 * @param largeObjects whether the target's large objects are a copy of the source's
 * @param heldBack the kinds of object that were not made, since the target's role may not set
 *     session_replication_role
 */
public record LeftToCutover(
    int version, boolean wholeDatabase, boolean largeObjects, List<String> heldBack) {
  private static final int VERSION = 1;

  /** The file of one group. */
  public record Stored(Home home, GroupName group) {
    public LeftToCutover read() {
      return requireNonNullElse(
          Failable.get(() -> Json.read(path(), LeftToCutover.class, VERSION)),
          new LeftToCutover(VERSION, false, false, List.of()));
    }

    public void noteWholeDatabase(boolean largeObjects) {
      update(
          left ->
              new LeftToCutover(VERSION, true, left.largeObjects || largeObjects, left.heldBack));
    }

    public void noteHeldBack(DbObject.Kind... kinds) {
      update(
          left ->
              new LeftToCutover(
                  VERSION,
                  left.wholeDatabase,
                  left.largeObjects,
                  Stream.concat(left.heldBack.stream(), Stream.of(kinds).map(Enum::name))
                      .distinct()
                      .toList()));
    }

    /** A load and the Replicat may both write, so this takes a lock. */
    private void update(UnaryOperator<LeftToCutover> change) {
      Failable.run(
          () -> {
            try (ExclusiveLock lock =
                requireNonNull(
                    ExclusiveLock.tryAcquire(
                        home.processFile(group, Groups.LEFT_TO_CUTOVER), Duration.ofMinutes(1)))) {
              LeftToCutover old = read();
              if (!change.apply(old).equals(old)) {
                DurableFiles.publish(path(), Json.encode(change.apply(old)));
              }
            }
          });
    }

    private Path path() {
      return home.checkpointFile(group, Groups.LEFT_TO_CUTOVER);
    }
  }

  public boolean holdsBack(DbObject object) {
    return object.actsOnRows() && heldBack.contains(object.kind().name());
  }

  /** Says why a kind of object is not made now. */
  public static String notice(String what, Endpoint target) {
    return "%s may not set session_replication_role, so %s would act on the rows a second time. That is held back, and CUTOVER adds it."
        .formatted(target.role(), what);
  }
}
