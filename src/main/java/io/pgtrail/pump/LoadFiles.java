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
  private final TrailDestinations links;
  private long syncs;

  private LoadFiles(TrailDestinations links) {
    this.links = links;
  }

  /** The group as its EXTFILE and RMTFILE lines make it. Each run's files are another trail. */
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
            run,
            outputs,
            new TrailHeader(UUID.randomUUID(), 0, source),
            new RemoteTrail.Traffic()));
  }

  public void append(int output, Event event) throws IOException {
    links.append(output, event);
  }

  /** Between transactions: returns once all so far is durable. */
  public void sync(Lsn lsn) throws IOException {
    TrailPosition place = new TrailPosition(0, ++syncs);
    links.sync(lsn, place);
    for (Idle idle = new Idle(); links.slowest().isBefore(place); ) {
      idle.pause();
    }
  }

  @Override
  public void close() throws IOException {
    links.close();
  }
}
