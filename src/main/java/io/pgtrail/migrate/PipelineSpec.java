package io.pgtrail.migrate;

import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.extract.pgoutput.Messages;
import io.pgtrail.extract.publication.CapturedTables;
import io.pgtrail.mapping.Selection;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Notices;
import io.pgtrail.model.SequenceValue;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Primary;
import io.pgtrail.postgres.SourceSequences;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.LeftToCutover;
import io.pgtrail.target.postgres.OriginNumber;
import io.pgtrail.target.postgres.TargetSequences;
import io.pgtrail.target.postgres.checkpoint.CheckpointTable;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.state.TableStates;
import io.pgtrail.target.state.TableSummary;
import io.pgtrail.trail.Trail;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A Replicat, and the way by which the source's rows come to it.
 *
 * @param hops what the Extract and each pump pass on, in that order
 */
public record PipelineSpec(
    Home home,
    String ownSchema,
    Group replicat,
    ReplicatParameters parameters,
    TableMap map,
    Endpoint source,
    SourceId sourceId,
    Endpoint target,
    List<Selection> hops,
    Capture capture,
    UpstreamState upstream,
    TaskLog task,
    Notices notices) {

  /**
   * How the groups before the Replicat stand.
   *
   * @param stopped the title of one that does not run; null if all do
   */
  public record UpstreamState(boolean capturesDdl, @Nullable String stopped) {}

  @FunctionalInterface
  public interface Capture {
    CapturedTables.Found read(Connection source) throws SQLException, IOException;
  }

  @FunctionalInterface
  public interface Work<T> {
    T run(Connection source, ApplySession target) throws SQLException, IOException;
  }

  /**
   * Returns this spec with the source's primary, since a standby shows no writers and is read-only.
   */
  public PipelineSpec atPrimary() {
    try (Connection connection = Connections.open(source, "primary")) {
      return new PipelineSpec(
          home,
          ownSchema,
          replicat,
          parameters,
          map,
          Primary.behind(connection, source),
          sourceId,
          target,
          hops,
          capture,
          upstream,
          task,
          notices);
    } catch (SQLException e) {
      throw SqlFaults.of(e, source, "find the primary");
    }
  }

  /** Whether the Extract has DDLOPTIONS PRIVILEGES. */
  public boolean takesPrivileges() {
    return hops.get(0).takesPrivileges();
  }

  public LeftToCutover.Stored leftToCutover() {
    return new LeftToCutover.Stored(home, replicat.name());
  }

  public Trail trail() {
    return replicat.inputTrail(home);
  }

  public CheckpointTable checkpoints() {
    return new CheckpointTable(replicat.checkpointTable());
  }

  public Control control(Connection connection) {
    return new Control(connection, checkpoints(), sourceId, replicat.name());
  }

  public void tell(Code code, String text) {
    notices.tell(code, text);
  }

  /** Lets INFO show how the tables stand, also while the Replicat does not run. */
  public void show(TableStates states) {
    TableSummary.of(states, map, replicat.name()).write(home, replicat.name());
  }

  /** Emits a marker, so that the trail's readers advance without waiting for a heartbeat. */
  public void nudge(Connection connection) throws SQLException {
    if (!Primary.isStandby(connection)) {
      Messages.emitMarker(connection, false);
    }
  }

  /**
   * Fails if the Replicat is delayed by so much that a snapshot must not wait for it, since the
   * source could not vacuum meanwhile.
   */
  public void requireShortDelay(String waiter) {
    if (parameters.delay().compareTo(Duration.ofMinutes(10)) > 0) {
      throw new Fault(
          Code.BLOCKED,
          "%s would keep a snapshot of the source open until %s has waited out its DEFERAPPLYINTERVAL."
              .formatted(waiter, replicat.title()),
          "Shorten that to ten minutes or less, RESTART the Replicat, and try again.");
    }
  }

  public boolean replicatRuns() throws IOException {
    return Observed.of(home, replicat.name()).isAlive();
  }

  public SourceSequences sequences(Connection connection) throws SQLException {
    return SourceSequences.read(connection, this::takesSequence);
  }

  public boolean takesSequence(TableName name, @Nullable TableName table) {
    return hops.stream().allMatch(hop -> hop.takesSequence(name, table));
  }

  /**
   * Sets the target's sequences to these values of the source's, and returns why any could not be
   * set.
   */
  public List<String> setSequences(
      List<SequenceValue> values, TargetSequences.Move move, ApplySession session)
      throws SQLException {
    List<String> problems = targetSequences(session).set(values, move);
    session.connection().rollback();
    return problems;
  }

  public TargetSequences targetSequences(ApplySession session) {
    return new TargetSequences(session, map, control(session.connection()).records(), notices);
  }

  /** Returns the source's schemas from which anything is replicated. */
  public List<String> schemas(Connection connection) throws SQLException {
    String sql =
        "SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'";
    return Sql.strings(connection, sql).stream()
        .filter(schema -> map.schemaOf(schema) != null)
        .filter(schema -> hops.stream().allMatch(hop -> hop.takesFrom(schema)))
        .toList();
  }

  /** Opens a task's own sessions with both sides, and runs the work in them. */
  public <T> T withSessions(TaskLog.Kind kind, Work<T> work) throws IOException {
    try (Connection connection = openSource(kind);
        ApplySession session = openTarget(kind, OriginNumber.TASK)) {
      checkpoints().require(session.connection(), target);
      session.connection().rollback();
      return work.run(connection, session);
    } catch (SQLException e) {
      throw fault(e, kind.verb() + " " + replicat.title());
    }
  }

  public Connection openSource(TaskLog.Kind kind) {
    return Connections.open(source, kind.verb() + " " + replicat.name());
  }

  /** Only a load writes rows, so only its sessions take the replication origin. */
  public ApplySession openTarget(TaskLog.Kind kind, OriginNumber origin) throws SQLException {
    String purpose = kind.verb() + " " + replicat.name();
    return kind == TaskLog.Kind.LOAD
        ? ApplySession.open(target, purpose, replicat, parameters.tag(), origin)
        : ApplySession.open(target, purpose);
  }

  /** Words a failure of work on both sides, where only the server's message tells which failed. */
  public Fault fault(SQLException failure, String doing) {
    return SqlFaults.of(failure, target, doing + " from " + source);
  }
}
