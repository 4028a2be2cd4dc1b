package io.pgtrail.migrate.snapshot;

import static java.util.concurrent.CompletableFuture.runAsync;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.model.Fault;
import io.pgtrail.postgres.Connections;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.OriginNumber;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Runs jobs on several workers at once. The first failure cuts all sessions, so that the servers
 * roll back what is open.
 */
public final class CopyWorkers {
  public static final int MAX_WORKERS = 64;

  /** A job must commit its own work, since both sessions are rolled back after it. */
  @FunctionalInterface
  public interface Job {
    void run(WorkerSessions worker) throws SQLException, IOException;
  }

  private final PipelineSpec spec;
  private final TaskLog.Kind task;
  private final Queue<Job> jobs;
  private final Queue<Connection> connections = new ConcurrentLinkedQueue<>();
  private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();

  private CopyWorkers(PipelineSpec spec, TaskLog.Kind task, List<Job> jobs) {
    this.spec = spec;
    this.task = task;
    this.jobs = new ConcurrentLinkedQueue<>(jobs);
  }

  public static int usualWorkers() {
    return Math.max(2, Math.min(4, Runtime.getRuntime().availableProcessors()));
  }

  /** Takes the jobs in their order, and returns when all are done. */
  public static void run(PipelineSpec spec, TaskLog.Kind task, int workers, List<Job> jobs) {
    CopyWorkers pool = new CopyWorkers(spec, task, jobs);
    List<CompletableFuture<Void>> running =
        IntStream.range(0, Math.min(workers, jobs.size()))
            .mapToObj(number -> runAsync(() -> pool.work(number), CopyWorkers::spawn))
            .toList();
    running.forEach(CompletableFuture::join);
    Throwable first = pool.failure.get();
    if (first != null) {
      throw first instanceof SQLException e
          ? spec.fault(e, task.verb() + " " + spec.replicat().title())
          : Fault.of(first);
    }
  }

  public static void spawn(Runnable work) {
    Daemons.start("copy-worker", work);
  }

  private void work(int number) {
    try (Connection source = spec.openSource(task);
        ApplySession target = spec.openTarget(task, OriginNumber.ofCopyWorker(number))) {
      connections.addAll(List.of(source, target.connection()));
      Connections.endWithClient(source);
      source.setAutoCommit(false);
      try {
        for (Job job = jobs.poll(); job != null && failure.get() == null; job = jobs.poll()) {
          job.run(new WorkerSessions(source, target));
          source.rollback();
          target.connection().rollback();
        }
      } catch (SQLException | IOException | RuntimeException | Error e) {
        // The connections are aborted first, since closing one would wait for a running COPY.
        fail(e);
      }
    } catch (SQLException | RuntimeException e) {
      fail(e);
    }
  }

  private void fail(Throwable cause) {
    failure.compareAndSet(null, cause);
    connections.forEach(Connections::discard);
  }
}
