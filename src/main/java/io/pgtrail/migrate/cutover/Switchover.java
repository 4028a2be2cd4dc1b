package io.pgtrail.migrate.cutover;

import static java.util.Objects.requireNonNull;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Notices;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Primary;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.target.postgres.ApplySession;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * The steps of a cutover that the application feels, with their record in the home. Each is on disk
 * before it is taken.
 *
 * <p>A kill in PAUSED is undone by the next CUTOVER: the source takes writes again, and the target
 * has lost what was added. From SWITCHING on the target has everything, and the next CUTOVER
 * finishes. Only the holder of the group's task lock uses this.
 */
public final class Switchover {
  private static final int VERSION = 1;

  /** The step that is under way. */
  public enum Step {
    /** The clients are held, or the source is fenced. */
    PAUSED,
    SWITCHING,
    RESUMING,
    /** The application is on the target, and keys or the link back are left to do. */
    FINISHING,
    DONE
  }

  /**
   * What a cutover changes, and so has to undo.
   *
   * @param raisesFence false too if the source was fenced already
   * @param liftsTargetsFence whether the target is read-only, as an earlier cutover leaves its
   *     source
   * @param repeats whether the application may have been on the target before this began
   * @param findsClientsOnTarget whether an earlier cutover's hook has moved them, so that a failure
   *     must leave them there
   */
  public record Plan(
      boolean fences,
      boolean raisesFence,
      boolean liftsTargetsFence,
      boolean reverses,
      boolean repeats,
      boolean findsClientsOnTarget,
      @Nullable Hook hook,
      HeldBackObjects heldBack) {
    Plan with(HeldBackObjects other) {
      return new Plan(
          fences,
          raisesFence,
          liftsTargetsFence,
          reverses,
          repeats,
          findsClientsOnTarget,
          hook,
          other);
    }
  }

  /** The file. */
  public record Stored(int version, Step step, Plan plan) {}

  private final Home home;
  private final Path file;
  private final Notices notices;
  private final TaskProgress progress;
  private @Nullable Stored stored;

  public Switchover(Home home, GroupName group, Notices notices, TaskProgress progress)
      throws IOException {
    this.home = home;
    this.file = home.checkpointFile(group, Groups.CUTOVER);
    this.notices = notices;
    this.progress = progress;
    stored = Json.read(file, Stored.class, VERSION);
  }

  boolean isAt(Step step) {
    return stored != null && stored.step() == step;
  }

  Plan plan() {
    return requireNonNull(stored).plan();
  }

  private void record(Step step, Plan plan) throws IOException {
    Stored next = new Stored(VERSION, step, plan);
    DurableFiles.publish(file, Json.encode(next), DurableFiles.OWNER_ONLY);
    stored = next;
  }

  /** Whether an earlier cutover has succeeded, and nobody has lifted its fence since. */
  boolean hasSucceeded(Fence source) throws SQLException {
    return isAt(Step.DONE) && (!plan().fences() || source.isUp());
  }

  boolean hasMovedClients(Fence source) throws SQLException {
    return hasSucceeded(source) && (plan().hook() != null || plan().findsClientsOnTarget());
  }

  void pause(Plan plan, Fence source, Duration timeout) throws IOException, SQLException {
    record(Step.PAUSED, plan);
    if (plan.hook() != null) {
      progress.begin("Pausing the clients", 0);
      plan.hook().pause(home);
    }
    if (plan.fences()) {
      progress.begin("Fencing the source", 0);
      source.raise(Instant.now().plus(timeout));
    }
  }

  /** Makes the target ready for the application, with all its commits flushed. */
  void openTarget(PipelineSpec spec, HeldBackObjects heldBack, ApplySession target)
      throws IOException, SQLException {
    progress.begin("Opening the target", 0);
    if (!heldBack.equals(plan().heldBack())) {
      record(Step.PAUSED, plan().with(heldBack));
    }
    // The Replicat commits asynchronously. This commit is flushed since it has written, and so are
    // all before it.
    spec.checkpoints().markForFilterTable(target.connection());
    Sql.execute(target.connection(), String.join("; ", heldBack.adding()));
    target.commit();
    if (plan().liftsTargetsFence()) {
      onServer(spec.target(), connection -> new Fence(connection, spec.target()).lift());
    }
  }

  /** If this fails, the cutover is still PAUSED. */
  void switchClients() throws IOException {
    Hook hook = plan().hook();
    if (hook != null) {
      progress.begin("Switching the clients", 0);
      record(Step.SWITCHING, plan());
      try {
        hook.switchOver(home);
      } catch (Fault failure) {
        record(Step.PAUSED, plan());
        throw failure;
      }
    }
    record(Step.RESUMING, plan());
  }

  void resume(Findings findings) throws IOException {
    progress.begin("Resuming the clients", 0);
    Hook hook = plan().hook();
    if (hook != null) {
      findings.attempt(() -> hook.resumeOnTarget(home));
    }
    record(Step.FINISHING, plan());
  }

  /**
   * Releases the clients of a cutover that was killed past its point of no return. It needs neither
   * server.
   */
  public void releaseClients() throws IOException {
    Hook hook = stored == null ? null : plan().hook();
    if (isAt(Step.SWITCHING)) {
      // The clients may be on the target already, so a failure here takes nothing back.
      requireNonNull(hook).switchOver(home);
      record(Step.RESUMING, plan());
    }
    if (isAt(Step.RESUMING)) {
      Findings again = new Findings();
      resume(again);
      again
          .errors()
          .forEach(
              fault ->
                  notices.tell(
                      Code.LEFT_OUT,
                      fault.text() + " The interrupted CUTOVER may have done that."));
    }
  }

  void finish(PipelineSpec spec, LinkBack back, Findings findings) throws IOException {
    if (plan().reverses()) {
      progress.begin("Opening the link back", 0);
      back.open();
    }
    progress.begin("Validating foreign keys", 0);
    onServer(spec.target(), connection -> plan().heldBack().validate(connection, findings));
    record(Step.DONE, plan().with(HeldBackObjects.NONE));
  }

  /**
   * Takes back a cutover that is PAUSED. Each part is tried whatever becomes of the others, and the
   * record stays until both servers are done.
   */
  public void undo(PipelineSpec spec) throws IOException {
    if (!isAt(Step.PAUSED)) {
      return;
    }
    Plan plan = plan();
    Findings servers = new Findings();
    // The target comes first, since the next rows must not meet its triggers.
    if (plan.liftsTargetsFence() || !plan.heldBack().dropping().isEmpty()) {
      servers.attempt(
          () ->
              onServer(
                  spec.target().impatient(), connection -> closeTarget(connection, spec.target())));
    }
    if (plan.raisesFence()) {
      servers.attempt(
          () -> onServer(spec.source(), connection -> new Fence(connection, spec.source()).lift()));
    }
    Hook hook = plan.hook();
    Findings clients = new Findings();
    if (hook != null && plan.findsClientsOnTarget()) {
      clients.attempt(() -> hook.resumeOnTarget(home));
    } else if (hook != null) {
      clients.attempt(() -> hook.resumeOnSource(home));
    }
    clients.errors().forEach(fault -> notices.tell(Code.LEFT_OUT, fault.text()));
    if (!servers.errors().isEmpty()) {
      Fault first = servers.errors().get(0);
      throw new Fault(
          first.code(),
          "The cutover could not be taken back whole. " + first.problem(),
          first.remedy() + " The next CUTOVER takes back the rest before it begins.",
          first);
    }
    if (plan.repeats() || plan.findsClientsOnTarget()) {
      record(Step.DONE, plan.with(HeldBackObjects.NONE));
    } else {
      DurableFiles.delete(file);
      stored = null;
    }
    if (plan.raisesFence() || hook != null) {
      notices.tell(
          Code.CUTOVER_UNDONE,
          plan.findsClientsOnTarget()
              ? "This cutover is taken back. The clients stay on the target, where an earlier one has put them."
              : "The cutover is taken back: the source takes writes again.");
    }
  }

  private void closeTarget(Connection connection, Endpoint target) throws SQLException {
    for (String statement : plan().heldBack().dropping()) {
      Sql.execute(connection, statement);
    }
    if (plan().liftsTargetsFence()) {
      new Fence(connection, target).set();
    }
  }

  /** The connection is a new one, since the cutover's own may be what has failed. */
  private static void onServer(Endpoint endpoint, Primary.Job job) throws IOException {
    try (Connection connection = Connections.open(endpoint, "cutover")) {
      Sql.execute(connection, "SET lock_timeout = '10s'");
      job.run(connection);
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "take a step of the cutover");
    }
  }
}
