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
  public static GroupRun of(Home home, Group group, Notices notices, @Nullable Status earlier) {
    Progress progress = new Progress(earlier);
    Statistics statistics = new Statistics(progress.changeCounters(), notices, Instant.now());
    Mailbox mailbox = new Mailbox(home, group);
    mailbox.on(
        Mailbox.Action.REPORT,
        unused -> {
          statistics.report();
          return "Request processed.";
        });
    return new GroupRun(home, group, notices, progress, statistics, mailbox, new StopSignal());
  }

  /** For a group that its parameter file has completed. */
  public GroupRun as(Group completed) {
    return new GroupRun(home, completed, notices, progress, statistics, mailbox, stop);
  }

  /** Puts the parameters in the report, and obeys those about the report. */
  public void report(CommonParameters parameters) {
    report(parameters.start().file(), parameters.transcript());
    statistics.reportEvery(parameters.reportCount());
    mailbox.on(Mailbox.Action.PARAMETERS, unused -> fingerprint(parameters));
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

  public InputTrail input() {
    return new InputTrail(group.inputTrail(home), progress, stop);
  }
}
