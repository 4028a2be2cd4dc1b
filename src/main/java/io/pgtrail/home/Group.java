package io.pgtrail.home;

import io.pgtrail.change.TableName;
import io.pgtrail.trail.TrailSet;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What ADD has said about a group.
 *
 * @param parameterFile null for the usual place
 * @param input the trail that it reads; null for an Extract that reads the database
 * @param checkpointTable a Replicat's
 * @param start where it was last told to begin; null for wherever its checkpoint or its input
 *     begins
 */
public record Group(
    int version,
    GroupName name,
    GroupKind kind,
    Instant added,
    @Nullable String description,
    @Nullable String parameterFile,
    @Nullable String input,
    List<Output> outputs,
    @Nullable TableName checkpointTable,
    @Nullable StartPoint start) {

  public static final int VERSION = 1;

  /** A trail that the group writes. */
  public record Output(String path, int megabytes, UUID incarnation) {
    public TrailSet.Output in(Home home) {
      return new TrailSet.Output(home.trail(path), incarnation, (long) megabytes << 20);
    }
  }

  public Group withOutputs(List<Output> newOutputs) {
    return new Group(
        version,
        name,
        kind,
        added,
        description,
        parameterFile,
        input,
        newOutputs,
        checkpointTable,
        start);
  }

  public Group withStart(@Nullable StartPoint newStart) {
    return new Group(
        version,
        name,
        kind,
        added,
        description,
        parameterFile,
        input,
        outputs,
        checkpointTable,
        newStart);
  }

  public Path parameterPath(Home home) throws IOException {
    return parameterFile != null ? home.resolve(parameterFile) : home.parameterPath(name);
  }

  /** "EXTRACT E1". */
  public String title() {
    return kind + " " + name;
  }
}
