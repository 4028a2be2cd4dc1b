package io.pgtrail.target.postgres.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SourceId;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.support.Database;
import io.pgtrail.support.Samples;
import io.pgtrail.support.Server;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.batch.BoundStatement;
import io.pgtrail.trail.TrailPosition;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class CheckpointRowIT {
  private Database database;
  private ApplySession session;
  private CheckpointRow row;

  @BeforeEach
  void commitOnce() throws SQLException {
    database = Server.target().createDatabase(Server.uniqueName("row"));
    Endpoint endpoint = Endpoint.parse(database.address("postgres"), null, Map.of());
    session = ApplySession.open(endpoint, "test");
    CheckpointTable table = new CheckpointTable(Samples.name("pgtrail.checkpoint"));
    table.create(session.connection(), endpoint);
    row =
        new CheckpointRow(
            session, new GroupRows(table, new SourceId(1, "shop"), new GroupName("r1")));
    row.commit(
        new Checkpoint(UUID.randomUUID(), new TrailPosition(3, 70), new Lsn(99), null),
        ApplySession.Commit.SYNCHRONOUS);
    row.read();
    session.commit();
  }

  @AfterEach
  void drop() {
    session.close();
    database.drop();
  }

  private String runDeferredLock() throws SQLException {
    BoundStatement lock = row.takeDeferredLock();
    return Sql.string(
        session.connection(),
        lock.sql(),
        lock.parameters().stream().map(each -> UTF_8.decode(each.bytes()).toString()).toArray());
  }

  @Test
  void aDeferredLockIsTakenIfTheRowIsAsItWasLeft() throws SQLException {
    assertThat(runDeferredLock()).isEqualTo("1");
    assertThat(
            database.query(
                "SELECT count(*) FROM (SELECT FROM pgtrail.checkpoint FOR UPDATE SKIP LOCKED) free"))
        .isEqualTo("0");
  }

  @Test
  void aDeferredLockFailsAfterEachKindOfChange() throws SQLException {
    for (String change :
        List.of(
            "control_version = 1",
            "rba = 71",
            "hold_lsn = '0/1', hold_until = now() + '1 h'",
            "group_name = 'OTHER'")) {
      database.run("UPDATE pgtrail.checkpoint SET " + change);
      assertThatThrownBy(this::runDeferredLock)
          .as(change)
          .hasMessageContaining("begins its batch again");
      session.connection().rollback();
      database.run(
          "UPDATE pgtrail.checkpoint SET control_version = 0, rba = 70, hold_until = NULL");
    }
  }
}
