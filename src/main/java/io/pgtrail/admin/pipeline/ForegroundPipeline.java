package io.pgtrail.admin.pipeline;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.monitor.GroupView;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.trail.Purge;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Instant;
import java.util.List;

/** Does for a pipeline in the foreground what Manager does for others. */
public record ForegroundPipeline(Admin admin, NamedPipeline pipeline) {

  /** Purges the trail, and returns both groups. It throws if one has ended. */
  public List<GroupView> supervise() throws IOException {
    if (!Files.exists(pipeline.files().managerPath())
        || !Observed.of(admin.home(), GroupName.MANAGER).isAlive()) {
      Purge.finishedFiles(admin.home().trail(pipeline.trail()), 1, Instant.now());
    }
    List<GroupView> views =
        List.of(
            admin.monitor().view(pipeline.extract()), admin.monitor().view(pipeline.replicat()));
    for (GroupView view : views) {
      if (view.pid() == null) {
        throw new Fault(
            Code.GROUP_FAILED,
            view.title() + " has ended. " + requireNonNullElse(view.failure(), "It was stopped."),
            view.failure() == null ? "This command resumes it." : "Then run this command again.");
      }
    }
    return views;
  }

  /** Returns the changes applied since the Replicat started, or -1 if it does not answer. */
  public long appliedChanges() throws IOException {
    try {
      return admin.processes().totals(pipeline.replicat()).stream()
          .mapToLong(entry -> entry.counts().operations())
          .sum();
    } catch (Fault notNow) {
      return -1;
    }
  }
}
