package io.pgtrail.admin.setup;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.admin.Admin;
import io.pgtrail.extract.Registration;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.replicat.Brake;
import io.pgtrail.runtime.Rollover;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.home.StartPoint;
import io.pgtrail.runtime.home.StartPoint.Skip;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailFile;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Sends stopped groups to another place. It only leaves an order, checked as far as can be now; the
 * group obeys it at its next start.
 */
public record PositionAdmin(Admin admin, Home home, Groups groups) {
  /** ALTER: a time is looked for in the whole trail, so a Replicat may go back. */
  public Group alter(Group given, StartPoint point) throws IOException {
    return groups.change(
        given.kind(),
        given.name(),
        group ->
            order(
                group,
                group.kind() == GroupKind.REPLICAT
                    ? located(group, point)
                    : forward(group, point)));
  }

  /** START's options: from where the group is, or has been sent. */
  public Group skip(Group given, StartPoint point) throws IOException {
    return groups.change(given.kind(), given.name(), group -> skipping(group, point));
  }

  private Group skipping(Group group, StartPoint point) throws IOException {
    StartPoint earlier = group.start();
    if (earlier != null && earlier.time() != null && point.skip() instanceof Skip.NextTransaction) {
      throw new Fault(
          Code.BAD_POSITION,
          group.title() + " is yet to begin " + earlier.describe() + ".",
          "START it without SKIPTRANSACTION first.");
    }
    StartPoint checked = group.kind() == GroupKind.REPLICAT ? point : forward(group, point);
    return order(group, earlier == null ? checked : checked.after(earlier));
  }

  public void releaseBrake(Group group) throws IOException {
    try (ExclusiveLock lock = groups.lock(group.name())) {
      Brake.release(home, group);
    }
  }

  /**
   * Takes back an order of START that was not obeyed, so that a later plain START skips nothing.
   */
  public void withdraw(Group ordered, @Nullable StartPoint before) throws IOException {
    groups.change(
        ordered.kind(),
        ordered.name(),
        group -> Objects.equals(group.start(), ordered.start()) ? group.withStart(before) : group);
  }

  private Group order(Group group, StartPoint point) throws IOException {
    if (group.start() != null && group.start().adopts()) {
      throw new Fault(
          Code.BAD_POSITION,
          group.title() + " has yet to adopt its checkpoint.",
          "START it without an option first.");
    }
    TrailPosition position = point.position();
    if (position != null) {
      new RetentionMark(home, group).keep(position);
    }
    return group.withStart(point);
  }

  /** Saves a group that ADD has made. The caller holds its lock. */
  Group saveNew(Group group) throws IOException {
    StartPoint asked = group.start();
    if (group.input() == null) {
      // BEGIN NOW means the registration, which may lie before, so that no change falls in between.
      Group added = group.withStart(asked == null || isNow(asked) ? null : forward(group, asked));
      groups.save(added);
      return added;
    }
    RetentionMark retentionMark = new RetentionMark(home, group);
    // The mark is set before the group exists, so that no purge can overlook the group.
    retentionMark.moveNow(TrailPosition.START);
    try {
      Group added = group.withStart(asked != null ? located(group, asked) : firstStart(group));
      groups.save(added);
      return added;
    } catch (IOException | RuntimeException e) {
      retentionMark.remove();
      throw e;
    }
  }

  private static boolean isNow(StartPoint point) {
    return point.skip() instanceof Skip.BeforeTime before
        && before.clock() == StartPoint.Clock.LOCAL;
  }

  private @Nullable StartPoint firstStart(Group group) throws IOException {
    TrailPosition oldest = oldest(group.inputTrail(home));
    if (oldest.sequence() == 0) {
      return null;
    }
    admin.tell(
        Code.REPOSITIONED,
        "The oldest file of %s is number %s, so %s begins there."
            .formatted(group.input(), oldest.sequence(), group.title()));
    return StartPoint.at(oldest);
  }

  private TrailPosition oldest(Trail trail) throws IOException {
    List<Integer> sequences = trail.sequences();
    if (!sequences.isEmpty()) {
      return sequences.get(0) == 0
          ? TrailPosition.START
          : TrailFile.boundaryFrom(trail, new TrailPosition(sequences.get(0), 0));
    }
    Group writer = groups.writerOf(trail);
    for (Group.Output output : writer == null ? List.<Group.Output>of() : writer.outputs()) {
      if (home.trail(output.path()).equals(trail)) {
        return new TrailPosition(output.firstSequence(), 0);
      }
    }
    return TrailPosition.START;
  }

  /** Gives the point a position between two transactions of the trail that the group reads. */
  private StartPoint located(Group group, StartPoint point) throws IOException {
    Trail trail = group.inputTrail(home);
    TrailPosition asked = point.position();
    if (asked == null) {
      TrailPosition oldest = oldest(trail);
      if (!point.adopts()) {
        requireNotPurged(trail, oldest, point);
      }
      return point.from(oldest);
    }
    if (asked.rba() == 0 && trail.sequences().isEmpty()) {
      return point;
    }
    if (!trail.sequences().contains(asked.sequence())) {
      throw new Fault(
          Code.BAD_POSITION,
          "Trail file " + trail.file(asked.sequence()) + " does not exist.",
          "INFO EXTTRAIL shows how far the trail goes.");
    }
    TrailPosition boundary = TrailFile.boundaryFrom(trail, asked);
    if (asked.rba() != 0 && !boundary.equals(asked)) {
      throw new Fault(
          Code.BAD_POSITION,
          "No transaction begins in %s, and one is only ever applied whole."
              .formatted(trail.describe(asked)),
          "The next place between two is EXTSEQNO %s, EXTRBA %s; pgtrail logdump shows them all."
              .formatted(boundary.sequence(), boundary.rba()));
    }
    return point.from(boundary);
  }

  private static void requireNotPurged(Trail trail, TrailPosition oldest, StartPoint point)
      throws IOException {
    try (TrailReader reader = oldest.sequence() == 0 ? null : TrailReader.open(trail, oldest)) {
      TrailRecord first = reader == null ? null : reader.next();
      if (first != null && point.gate().test(first.event())) {
        throw new Fault(
            Code.BAD_POSITION,
            "Trail " + trail + " does not reach back that far: its older files are gone.",
            "Choose a later point, or EXTSEQNO " + oldest.sequence() + " for all that is left.");
      }
    }
  }

  /** An Extract or a pump cannot write again what it has written, nor a slot go back. */
  private StartPoint forward(Group group, StartPoint point) throws IOException {
    if (point.skip() instanceof Skip.NextTransaction
        || (group.captures() && point.position() != null)) {
      throw new Fault(
          Code.BAD_POSITION,
          "That option is not for " + group.title() + ".",
          "HELP ALTER and HELP START say which groups take it.");
    }
    Status status = Status.read(home, group.name());
    Registration registration = Registration.read(home, group.name());
    Instant reachedTime = group.captures() ? Instant.now() : Instant.MIN;
    Lsn reachedLsn = Lsn.ZERO;
    if (registration != null) {
      reachedTime = group.captures() ? registration.registered() : reachedTime;
      reachedLsn = requireNonNullElse(registration.consistentPoint(), reachedLsn);
    }
    if (status != null) {
      reachedTime = requireNonNullElse(status.completeThrough(), reachedTime);
      reachedLsn = requireNonNullElse(status.lsn(), reachedLsn);
    }
    TrailPosition position = point.position();
    if ((point.time() != null && !isNow(point) && point.time().time().isBefore(reachedTime))
        || (point.lsn() != null && point.lsn().isBefore(reachedLsn))
        || (position != null && position.isBefore(new RetentionMark(home, group).position()))) {
      throw new Fault(
          Code.BAD_POSITION,
          "%s is past that point already (LSN %s), and can only go forward."
              .formatted(group.title(), reachedLsn),
          "To apply changes again, send the Replicat back in its trail. What came before a registration takes a load.");
    }
    return position == null ? point : located(group, point);
  }

  /** Asks for new trail files, whether the group runs or not. */
  public void rollOver(Group group) throws IOException {
    if (group.outputs().isEmpty()) {
      throw new Fault(
          Code.BAD_COMMAND, group.title() + " writes no trail.", "Name an Extract or a pump.");
    }
    new Rollover(home, group.name()).request();
  }
}
