package io.pgtrail.copy;

import io.pgtrail.apply.ApplySession;
import io.pgtrail.fault.Fault;
import io.pgtrail.postgres.Connections;
import io.pgtrail.process.Daemons;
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
 * Runs jobs on several lanes at once. The first failure cuts all sessions, so that the servers roll
 * back what is open.
 */
public final class Crew {
  public static final int MOST_LANES = 64;

  /** A job leaves no transaction open that it wants kept. */
  @FunctionalInterface
  public interface Job {
    void run(Lane lane) throws SQLException, IOException;
  }

  private final Link link;
  private final String task;
  private final boolean writes;
  private final Queue<Job> jobs;
  private final Queue<Connection> connections = new ConcurrentLinkedQueue<>();
  private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();

  private Crew(Link link, String task, boolean writes, List<Job> jobs) {
    this.link = link;
    this.task = task;
    this.writes = writes;
    this.jobs = new ConcurrentLinkedQueue<>(jobs);
  }

  public static int usualLanes() {
    return Math.max(2, Math.min(4, Runtime.getRuntime().availableProcessors()));
  }

  /** Takes the jobs in their order, and returns when all are done. */
  public static void run(Link link, String task, boolean writes, int lanes, List<Job> jobs) {
    Crew crew = new Crew(link, task, writes, jobs);
    CompletableFuture.allOf(
            IntStream.range(0, Math.min(lanes, jobs.size()))
                .mapToObj(
                    number -> CompletableFuture.runAsync(() -> crew.work(number), Crew::spawn))
                .toArray(CompletableFuture<?>[]::new))
        .join();
    Throwable first = crew.failure.get();
    if (first != null) {
      throw first instanceof SQLException e
          ? link.fault(e, task + " " + link.replicat().title())
          : Fault.of(first);
    }
  }

  /** An executor whose threads do not keep the process alive. */
  public static void spawn(Runnable work) {
    Daemons.start("lane", work);
  }

  private void work(int number) {
    try (Connection source = Connections.open(link.source(), task + " " + link.replicat().name());
        ApplySession target = link.openTarget(task, writes ? 3 + number : 0)) {
      connections.addAll(List.of(source, target.connection()));
      Connections.endWithClient(source);
      source.setAutoCommit(false);
      try {
        for (Job job = jobs.poll(); job != null && failure.get() == null; job = jobs.poll()) {
          job.run(new Lane(source, target));
          source.rollback();
          target.connection().rollback();
        }
      } catch (SQLException | IOException | RuntimeException | Error e) {
        // Before the sessions are closed, which would wait for a COPY that is under way.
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
