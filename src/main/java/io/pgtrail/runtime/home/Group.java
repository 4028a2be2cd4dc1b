package io.pgtrail.runtime.home;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailSet;
import io.pgtrail.trail.encryption.Encryption;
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
 * @param start an order to go on from another place, until it is obeyed
 * @param obeyed the id of the last such order that a Replicat's target has recorded
 */
public record Group(
    GroupName name,
    UUID id,
    Instant added,
    @Nullable String description,
    @Nullable String parameterFile,
    Role role,
    List<Output> outputs,
    @Nullable StartPoint start,
    @Nullable UUID obeyed)
    implements Json.Converted {
  /** Every home has it, without an ADD. */
  public static final Group MANAGER =
      new Group(
          GroupName.MANAGER,
          new UUID(0, 0),
          Instant.EPOCH,
          null,
          null,
          new Role.Manager(),
          List.of(),
          null,
          null);

  /**
   * A trail that the group writes.
   *
   * @param remote whether the path is in the home of a Manager that RMTHOST names
   */
  public record Output(
      String path, boolean remote, int megabytes, int firstSequence, UUID incarnation) {
    public TrailSet.Output in(Home home, Encryption encryption) {
      return new TrailSet.Output(
          home.trail(path), incarnation, (long) megabytes << 20, firstSequence, encryption);
    }

    public String keyword() {
      return remote ? "RMTTRAIL" : "EXTTRAIL";
    }

    public Output withMegabytes(int size) {
      return new Output(path, remote, size, firstSequence, incarnation);
    }
  }

  public Group withOutputs(List<Output> newOutputs) {
    return with(role, newOutputs, start, obeyed);
  }

  public Group withRole(Role newRole) {
    return with(newRole, outputs, start, obeyed);
  }

  /** With half of its id, since groups of several homes may share a name, a trail and a target. */
  public String uniqueName() {
    return name + "." + Long.toUnsignedString(id.getLeastSignificantBits(), Character.MAX_RADIX);
  }

  public Group withStart(@Nullable StartPoint newStart) {
    return with(role, outputs, newStart, obeyed);
  }

  /**
   * The order is not kept, or a checkpoint that is lost one day would make the group obey it a
   * second time.
   */
  public Group havingObeyed(StartPoint order) {
    return with(role, outputs, null, order.id());
  }

  private Group with(
      Role role, List<Output> outputs, @Nullable StartPoint start, @Nullable UUID obeyed) {
    return new Group(name, id, added, description, parameterFile, role, outputs, start, obeyed);
  }

  @Override
  public Object toJson() {
    return StoredGroup.of(this);
  }

  public GroupKind kind() {
    if (role instanceof Role.Replicat || role instanceof Role.LoadReplicat) {
      return GroupKind.REPLICAT;
    }
    return role instanceof Role.Manager ? GroupKind.MANAGER : GroupKind.EXTRACT;
  }

  /** Whether it is one half of a load through files, and ends by itself. */
  public boolean isLoad() {
    return role instanceof Role.LoadExtract || role instanceof Role.LoadReplicat;
  }

  /** Only a Replicat has one. */
  public TableName checkpointTable() {
    return role instanceof Role.LoadReplicat load
        ? load.checkpointTable()
        : ((Role.Replicat) role).checkpointTable();
  }

  public @Nullable String input() {
    return role.input();
  }

  public boolean isPump() {
    return role instanceof Role.Pump;
  }

  /** Whether it is an Extract that reads a slot. */
  public boolean captures() {
    return role instanceof Role.Capture;
  }

  public Trail inputTrail(Home home) {
    return home.trail(requireNonNull(input()));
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
    return title(kind(), name);
  }

  public static String title(GroupKind kind, GroupName name) {
    return kind == GroupKind.MANAGER ? kind.name() : kind + " " + name;
  }
}
