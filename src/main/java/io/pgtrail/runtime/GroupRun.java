package io.pgtrail.runtime;

import io.pgtrail.config.CommonParameters;
import io.pgtrail.config.syntax.Grammar;
import io.pgtrail.model.Code;
import io.pgtrail.model.Notices;
import io.pgtrail.runtime.concurrent.StopSignal;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.Progress;
import io.pgtrail.runtime.status.Statistics;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** All that a stage gets from the process that runs it. */
public record GroupRun(
    Home home,
    Group group,
    Notices notices,
    Progress progress,
    Statistics statistics,
    Mailbox mailbox,
    StopSignal stop) {
  private static final Duration WAIT = Duration.ofMillis(20);

  /** Something that may not be there yet. */
  @FunctionalInterface
  public interface Attempt<T> {
    @Nullable T get() throws IOException;
  }

  public static GroupRun of(Home home, Group group, Notices notices, @Nullable Status earlier) {
    Progress progress = new Progress(earlier);
    return new GroupRun(
        home,
        group,
        notices,
        progress,
        new Statistics(progress.changeCounters(), notices, Instant.now()),
        new Mailbox(home, group),
        new StopSignal());
  }

  /** For a group that its parameter file has completed. */
  public GroupRun as(Group completed) {
    return new GroupRun(home, completed, notices, progress, statistics, mailbox, stop);
  }

  /** Puts the parameters in the report, and obeys those about the report. */
  public void report(CommonParameters parameters) {
    report(parameters.start().file(), parameters.transcript());
    statistics.reportEvery(parameters.reportCount());
    mailbox.on("PARAMETERS", unused -> Mailbox.Reply.of(fingerprint(parameters)));
  }

  /** Tells whether a running group has the parameters that its file has now. */
  public static String fingerprint(CommonParameters parameters) {
    return Integer.toHexString(
        parameters.transcript().statements().toString().replaceAll("\\s+", " ").hashCode());
  }

  public void report(String file, Grammar.Transcript transcript) {
    notices.tell(
        Code.PARAMETERS_READ,
        "Parameters from " + file + ":\n" + String.join("\n", transcript.listing()));
    transcript.notes().forEach(note -> notices.tell(Code.PARAMETER_UNNEEDED, note));
  }

  /**
   * Tries until it gets something, and shows {@code what} it waits for meanwhile. Null at a stop.
   */
  public <T> @Nullable T await(String what, Attempt<T> attempt) throws IOException {
    boolean waited = false;
    while (!stop.isRequested()) {
      T found = attempt.get();
      if (found != null) {
        if (waited) {
          progress.waitingFor(null);
        }
        return found;
      }
      waited = true;
      progress.working();
      progress.waitingFor(what);
      stop.pause(WAIT);
    }
    return null;
  }

  /** The header of the trail that the group reads, once it has one. */
  public @Nullable TrailHeader awaitInput() throws IOException {
    Trail trail = group.inputTrail(home);
    return await(
        "The first file of trail " + trail + ". Has its writer been started?",
        () -> TrailReader.currentHeader(trail));
  }

  /** A reader of that trail, once it is durable up to the position. */
  public @Nullable TrailReader awaitReader(TrailPosition position) throws IOException {
    Trail trail = group.inputTrail(home);
    return await(
        "Trail "
            + trail
            + " to reach the checkpoint at "
            + trail.describe(position)
            + ". Its writer restores its end when it starts.",
        () -> TrailReader.open(trail, position));
  }
}
