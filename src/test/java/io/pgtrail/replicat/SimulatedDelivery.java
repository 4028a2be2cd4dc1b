package io.pgtrail.replicat;

import io.pgtrail.config.EndPoint;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;

/** The product's {@link Resumption} and {@link Delivery}, for one session, a step at a time. */
public final class SimulatedDelivery implements Closeable {
  private final GroupRun run;
  private final TrailHeader header;
  private final DiscardFile discards;
  private final Applier applier;
  private final RetentionMark mark;
  private TrailReader reader;
  private Delivery delivery;

  public SimulatedDelivery(GroupRun run, ReplicatParameters parameters, TrailHeader header)
      throws IOException {
    Replicat replicat = new Replicat(run, parameters);
    this.run = run;
    this.header = header;
    discards = replicat.discards();
    applier = replicat.open(header.source(), discards);
    mark = new RetentionMark(run.home(), run.group());
  }

  /** The trail must be durable up to the target's checkpoint, or this waits for it. */
  public void resume(Groups groups, int batchChanges, Duration idleCommits) throws IOException {
    applier.resume();
    reader =
        new Resumption(run.input(), groups, run.group(), applier, mark, discards, run.notices())
            .resume(header);
    delivery =
        new Delivery(
            run.input(),
            reader,
            applier.checkpoint(),
            applier,
            new Delivery.Limits(batchChanges, EndPoint.NEVER, Duration.ZERO, idleCommits, true),
            run.notices());
  }

  /** Returns whether the step has found work. */
  boolean isBusyAfterStep() throws IOException {
    return delivery.step(position -> {}) == Delivery.Outcome.BUSY;
  }

  public void step() throws IOException {
    delivery.step(position -> {});
  }

  /** Moves the retention mark too, which the product does by the clock, and returns it. */
  public TrailPosition stepAndMark() throws IOException {
    delivery.step(mark::moveNow);
    return mark.position();
  }

  @Override
  public void close() throws IOException {
    try (discards;
        applier) {
      if (reader != null) {
        reader.close();
      }
    }
  }
}
