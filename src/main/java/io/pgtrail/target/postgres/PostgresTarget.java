package io.pgtrail.target.postgres;

import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Findings;
import io.pgtrail.model.Notices;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Origins;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.concurrent.StopSignal;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.Progress;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.SessionRole;
import io.pgtrail.target.Sink;
import io.pgtrail.target.Target;
import io.pgtrail.target.postgres.checkpoint.CheckpointRow;
import io.pgtrail.target.postgres.checkpoint.CheckpointTable;
import io.pgtrail.target.postgres.checkpoint.GroupRows;
import io.pgtrail.target.state.Advice;
import io.pgtrail.target.state.TableRecord;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import org.jspecify.annotations.Nullable;

/** A PostgreSQL database, which is the target of a Replicat whose parameters name no other. */
public record PostgresTarget(
    Home home,
    Group group,
    ReplicatParameters parameters,
    Endpoint endpoint,
    CollisionSwitch collisions,
    Progress progress,
    Notices notices,
    StopSignal stop)
    implements Target {
  public CheckpointTable checkpoints() {
    return new CheckpointTable(group.checkpointTable());
  }

  @Override
  public Sink open(SessionRole role) {
    try {
      if (group.isLoad()) {
        // In GoldenGate such a group has no checkpoint, so nobody has added a table for one.
        try (Connection connection = Connections.open(endpoint, "replicat " + group.name())) {
          checkpoints().create(connection, endpoint);
        }
      }
      String purpose = (role == SessionRole.REPLICAT ? "replicat " : "load ") + group.name();
      OriginNumber origin =
          role == SessionRole.CATCH_UP ? OriginNumber.CATCH_UP : OriginNumber.REPLICAT;
      ApplySession session = ApplySession.open(endpoint, purpose, group, parameters.tag(), origin);
      try {
        checkpoints().require(session.connection(), endpoint);
        return role == SessionRole.CATCH_UP
            ? new CatchUpSink(this, session)
            : new PostgresSink(this, session, role);
      } catch (SQLException | RuntimeException e) {
        session.close();
        throw e;
      }
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "prepare the target session");
    }
  }

  @Override
  public boolean keepsRows() {
    return true;
  }

  @Override
  public @Nullable String adviceOn(TableRecord table) {
    return Advice.about(table, group.name());
  }

  @Override
  public void check(
      TableMap map,
      String database,
      @Nullable SourceId source,
      Collection<TableDefinition> tables,
      Findings findings)
      throws IOException {
    TargetCheck.run(this, map, tables, source, findings);
  }

  @Override
  public @Nullable Checkpoint checkpoint(SourceId source) {
    try (ApplySession session = ApplySession.open(endpoint, "shell")) {
      checkpoints().require(session.connection(), endpoint);
      CheckpointRow row =
          new CheckpointRow(session, new GroupRows(checkpoints(), source, group.name()));
      row.read();
      return row.checkpoint();
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "read the checkpoint");
    }
  }

  @Override
  public void forget(SourceId source) {
    forget(endpoint, group, source);
  }

  /** Removes the checkpoint through any login, for a group whose parameter file is gone. */
  public static void forget(Endpoint endpoint, Group group, SourceId source) {
    try (Connection connection = Connections.open(endpoint, "shell")) {
      new CheckpointTable(group.checkpointTable()).forget(connection, source, group.name());
      Origins.drop(connection, group.uniqueName(), session -> true);
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "remove the checkpoint");
    }
  }
}
