package io.pgtrail.command.job;

import io.pgtrail.migrate.TaskLog;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.log.Log;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;

/**
 * Runs the console's jobs in threads of Manager, one at a time for each pipeline, which goes by its
 * Replicat's name. The last job of each action is kept beside the reports. One that the file shows
 * as running, and that does not run here, has been cut short by the end of a Manager.
 */
public final class Jobs {
  private static final int VERSION = 1;
  private static final String EXTENSION = "jobs";

  /** The file, with the newest job first. */
  public record Stored(int version, List<Job> jobs) {}

  /** The work of a job, which throws if it fails. */
  @FunctionalInterface
  public interface Work {
    void run(JobOutput output) throws IOException;
  }

  private final Home home;
  private final Map<GroupName, JobOutput> running = new HashMap<>();

  public Jobs(Home home) {
    this.home = home;
  }

  /** Returns at once. It throws if the pipeline has a job already. */
  public synchronized Job start(GroupName replicat, Job.Action action, Work work)
      throws IOException {
    if (running.containsKey(replicat)) {
      throw new Fault(
          Code.TASK_RUNNING, "Another job is at work on " + replicat + ".", "Wait for it to end.");
    }
    Job job = new Job(action, TaskLog.Status.RUNNING, Instant.now(), null, List.of(), null);
    store(replicat, job);
    JobOutput output = new JobOutput();
    running.put(replicat, output);
    Daemons.start("job", () -> run(replicat, job, work, output));
    return job;
  }

  private void run(GroupName replicat, Job job, Work work, JobOutput output) {
    Fault failure = null;
    try {
      work.run(output);
    } catch (IOException | RuntimeException e) {
      failure = Fault.of(e);
    }
    end(replicat, job.with(output.lines()).ending(Instant.now(), failure));
  }

  private synchronized void end(GroupName replicat, Job job) {
    running.remove(replicat);
    try {
      store(replicat, job);
    } catch (IOException | Fault e) {
      new Log(home, "WEB")
          .tell(Code.MANAGER_SETBACK, "Could not record the end of a job: " + Fault.of(e).text());
    }
  }

  /** The jobs of a pipeline that has been removed say nothing of a new one with its name. */
  private void store(GroupName replicat, Job job) throws IOException {
    List<Job> jobs = new ArrayList<>(List.of(job));
    if (job.action() != Job.Action.REMOVE || job.status() != TaskLog.Status.DONE) {
      of(replicat).stream()
          .filter(
              earlier ->
                  earlier.action() != job.action()
                      && !(earlier.action() == Job.Action.REMOVE
                          && earlier.status() == TaskLog.Status.DONE))
          .forEach(jobs::add);
    }
    DurableFiles.publish(
        home.reportFile(replicat, EXTENSION),
        Json.encode(new Stored(VERSION, jobs)),
        DurableFiles.OWNER_ONLY);
  }

  /** Returns the last job of each action, newest first. */
  public synchronized List<Job> of(GroupName replicat) throws IOException {
    Stored stored = Json.read(home.reportFile(replicat, EXTENSION), Stored.class, VERSION);
    JobOutput output = running.get(replicat);
    return stored == null
        ? List.of()
        : stored.jobs().stream()
            .map(
                job ->
                    job.status() != TaskLog.Status.RUNNING
                        ? job
                        : output != null
                            ? job.with(output.lines())
                            : job.ending(
                                null,
                                new Fault(
                                    Code.GROUP_FAILED,
                                    "It was cut short, since Manager ended.",
                                    "Run it again.")))
            .toList();
  }

  /** Returns the Replicats that have had a job. */
  public List<GroupName> replicats() throws IOException {
    return Home.list(home.resolve("dirrpt")).stream()
        .map(file -> String.valueOf(file.getFileName()))
        .filter(name -> name.matches("\\w+\\." + EXTENSION))
        .map(name -> new GroupName(StringUtils.substringBefore(name, ".")))
        .toList();
  }
}
