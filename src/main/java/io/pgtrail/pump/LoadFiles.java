package io.pgtrail.pump;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.TrailRule;
import io.pgtrail.mapping.Outputs;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SourceId;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.Idle;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailPosition;
import java.io.Closeable;
import java.io.IOException;
import java.util.UUID;

/**
 * The files of a load, in this home or behind a Manager. They are written as a pump's trails are,
 * and once only.
 */
public final class LoadFiles implements Closeable {
  private final TrailDestinations destinations;
  private long syncs;

  private LoadFiles(TrailDestinations destinations) {
    this.destinations = destinations;
  }

  /**
   * Returns the group with the outputs of its EXTFILE and RMTFILE lines. Each run gets a new
   * incarnation, so that its files are not taken for an earlier run's.
   */
  public static Group withFiles(Group group, ExtractParameters parameters) {
    if (parameters.trails().isEmpty()) {
      throw parameters
          .common()
          .start()
          .error(
              "the file does not say where the load is to write.",
              "Add EXTFILE or RMTFILE before the TABLE statements.");
    }
    return group.withOutputs(
        parameters.trails().stream()
            .map(
                rule ->
                    new Group.Output(
                        rule.path(),
                        rule.host() != null,
                        rule.files() == null ? 1 : rule.files().megabytes(),
                        0,
                        UUID.randomUUID()))
            .toList());
  }

  public static LoadFiles open(
      GroupRun run, ExtractParameters parameters, Outputs outputs, SourceId source)
      throws IOException {
    for (TrailRule rule : parameters.trails()) {
      Trail trail = run.home().trail(rule.path());
      if (rule.host() == null && !trail.sequences().isEmpty()) {
        if (!requireNonNull(rule.files()).purge()
            || new Groups(run.home()).writerOf(trail) != null) {
          throw new Fault(
              Code.TRAIL_IN_USE,
              "The files " + trail + " exist.",
              "If they are those of an earlier load, add PURGE to EXTFILE, or remove them. Otherwise choose another name.");
        }
        trail.delete();
      }
    }
    return new LoadFiles(
        TrailDestinations.open(
            run.home(),
            run.group(),
            outputs,
            new TrailHeader(UUID.randomUUID(), 0, source),
            new RemoteTrail.Traffic(),
            run.notices()));
  }

  public void append(int output, Event event) throws IOException {
    destinations.append(output, event);
  }

  /** Returns once all that was appended is durable. Call it only between transactions. */
  public void sync(Lsn lsn) throws IOException {
    TrailPosition position = new TrailPosition(0, ++syncs);
    destinations.sync(lsn, position);
    for (Idle idle = new Idle(); destinations.slowest().isBefore(position); ) {
      idle.pause();
    }
  }

  @Override
  public void close() throws IOException {
    destinations.close();
  }
}
