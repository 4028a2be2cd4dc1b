package io.pgtrail.runtime.home;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.home.StartPoint.Skip;
import io.pgtrail.trail.TrailPosition;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A {@link Group} in the flat form that dirchk/*.grp stores and that {@code --json} prints. */
record StoredGroup(
    int version,
    GroupName name,
    GroupKind kind,
    UUID id,
    Instant added,
    @Nullable String description,
    @Nullable String parameterFile,
    @Nullable String input,
    List<Group.Output> outputs,
    @Nullable TableName checkpointTable,
    @Nullable Start start,
    @Nullable UUID obeyed,
    boolean task) {
  /** Only an order to adopt needs version 2, so other groups keep version 1. */
  static final int VERSION = 2;

  /** The flat form of a {@link StartPoint}. */
  record Start(
      UUID id,
      @Nullable TrailPosition position,
      @Nullable Instant time,
      boolean byOurClock,
      @Nullable Lsn lsn,
      boolean skipTransaction,
      @Nullable Boolean adopts) {
    static Start of(StartPoint point) {
      Skip.BeforeTime time = point.time();
      return new Start(
          point.id(),
          point.position(),
          time == null ? null : time.time(),
          time != null && time.clock() == StartPoint.Clock.LOCAL,
          point.lsn(),
          point.skip() instanceof Skip.NextTransaction,
          point.adopts());
    }

    StartPoint toStartPoint() {
      StartPoint.Clock clock = byOurClock ? StartPoint.Clock.LOCAL : StartPoint.Clock.SOURCE;
      Skip.BeforeTime before = time == null ? null : new Skip.BeforeTime(time, clock);
      if (Boolean.TRUE.equals(adopts)) {
        return new StartPoint(id, position, new Skip.Applied());
      }
      if (skipTransaction) {
        return new StartPoint(id, position, new Skip.NextTransaction());
      }
      if (lsn != null) {
        return new StartPoint(id, position, new Skip.BeforeLsn(lsn, before));
      }
      return new StartPoint(id, position, before != null ? before : new Skip.Nothing());
    }
  }

  static StoredGroup of(Group group) {
    return new StoredGroup(
        group.start() != null && group.start().adopts() ? VERSION : 1,
        group.name(),
        group.kind(),
        group.id(),
        group.added(),
        group.description(),
        group.parameterFile(),
        group.input(),
        group.outputs(),
        group.kind() == GroupKind.REPLICAT ? group.checkpointTable() : null,
        group.start() == null ? null : Start.of(group.start()),
        group.obeyed(),
        group.isLoad());
  }

  Group toGroup() {
    StartPoint point = start == null ? null : start.toStartPoint();
    return new Group(name, id, added, description, parameterFile, role(), outputs, point, obeyed);
  }

  private Role role() {
    return switch (kind) {
      case MANAGER -> new Role.Manager();
      case EXTRACT ->
          task ? new Role.LoadExtract() : input == null ? new Role.Capture() : new Role.Pump(input);
      case REPLICAT ->
          task
              ? new Role.LoadReplicat(input, requireNonNull(checkpointTable))
              : new Role.Replicat(requireNonNull(input), requireNonNull(checkpointTable));
    };
  }
}
