package io.pgtrail.runtime.home;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.TableName;
import io.pgtrail.trail.Trail;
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
 * @param id drawn at random by ADD
 * @param parameterFile null for the usual place
 * @param input the trail that it reads; null for an Extract that reads the database
 * @param checkpointTable a Replicat's
 * @param task whether it is one half of a load through files, and ends by itself
 * @param start an order to go on from another place, until it is obeyed
 * @param obeyed the id of the last such order that a Replicat's target has recorded
 */
public record Group(
    int version,
    GroupName name,
    GroupKind kind,
    UUID id,
    Instant added,
    @Nullable String description,
    @Nullable String parameterFile,
    @Nullable String input,
    List<Output> outputs,
    @Nullable TableName checkpointTable,
    @Nullable StartPoint start,
    @Nullable UUID obeyed,
    boolean task) {
  public static final int VERSION = 1;

  /** Every home has it, without an ADD. */
  public static final Group MANAGER =
      new Group(
          VERSION,
          GroupName.MANAGER,
          GroupKind.MANAGER,
          new UUID(0, 0),
          Instant.EPOCH,
          null,
          null,
          null,
          List.of(),
          null,
          null,
          null,
          false);

  /**
   * A trail that the group writes.
   *
   * @param remote whether the path is in the home of a Manager that RMTHOST names
   */
  public record Output(
      String path, boolean remote, int megabytes, int firstSequence, UUID incarnation) {
    public TrailSet.Output in(Home home) {
      return new TrailSet.Output(
          home.trail(path), incarnation, (long) megabytes << 20, firstSequence);
    }

    public String keyword() {
      return remote ? "RMTTRAIL" : "EXTTRAIL";
    }

    public Output withMegabytes(int size) {
      return new Output(path, remote, size, firstSequence, incarnation);
    }
  }

  public Group withOutputs(List<Output> newOutputs) {
    return new Group(
        version,
        name,
        kind,
        id,
        added,
        description,
        parameterFile,
        input,
        newOutputs,
        checkpointTable,
        start,
        obeyed,
        task);
  }

  public Group withInput(String newInput) {
    return new Group(
        version,
        name,
        kind,
        id,
        added,
        description,
        parameterFile,
        newInput,
        outputs,
        checkpointTable,
        start,
        obeyed,
        task);
  }

  /** With half of its id, since groups of several homes may share a name, a trail and a target. */
  public String uniqueName() {
    return name + "." + Long.toUnsignedString(id.getLeastSignificantBits(), Character.MAX_RADIX);
  }

  public Group withStart(@Nullable StartPoint newStart) {
    return withOrders(newStart, obeyed);
  }

  /**
   * The order is not kept, or a checkpoint that is lost one day would make the group obey it a
   * second time.
   */
  public Group havingObeyed(StartPoint order) {
    return withOrders(null, order.id());
  }

  private Group withOrders(@Nullable StartPoint newStart, @Nullable UUID newObeyed) {
    return new Group(
        version,
        name,
        kind,
        id,
        added,
        description,
        parameterFile,
        input,
        outputs,
        checkpointTable,
        newStart,
        newObeyed,
        task);
  }

  public boolean isPump() {
    return kind == GroupKind.EXTRACT && input != null;
  }

  /** Whether it is an Extract that reads a slot. */
  public boolean captures() {
    return kind == GroupKind.EXTRACT && input == null && !task;
  }

  public Trail inputTrail(Home home) {
    return home.trail(requireNonNull(input));
  }

  public Path parameterPath(Home home) throws IOException {
    return parameterFile != null ? home.resolve(parameterFile) : home.parameterPath(name);
  }

  public ExtractParameters extractParameters(Home home) throws IOException {
    return ExtractParameters.read(home.parameterFile(parameterPath(home)), name.value());
  }

  public ReplicatParameters replicatParameters(Home home) throws IOException {
    return ReplicatParameters.read(home.parameterFile(parameterPath(home)), name.value());
  }

  /** "EXTRACT E1", or "MANAGER". */
  public String title() {
    return title(kind, name);
  }

  public static String title(GroupKind kind, GroupName name) {
    return kind == GroupKind.MANAGER ? kind.name() : kind + " " + name;
  }
}
