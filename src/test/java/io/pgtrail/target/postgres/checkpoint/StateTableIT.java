package io.pgtrail.target.postgres.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.support.Database;
import io.pgtrail.support.Samples;
import io.pgtrail.support.Server;
import io.pgtrail.target.state.Baseline;
import io.pgtrail.target.state.TableRecord;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

class StateTableIT {
  /** The rows are as version 1 left them, after a load that failed half way. */
  @Test
  void versionOneOpensWholeAndIsRewrittenAtItsFirstChange() throws SQLException, IOException {
    Database database = Server.target().createDatabase(Server.uniqueName("states"));
    try (Connection connection = database.connect();
        InputStream rows =
            Files.newInputStream(Path.of("src/test/resources/states-v1/checkpoint_tables.csv"))) {
      CheckpointTable checkpoints = new CheckpointTable(Samples.name("pgtrail.checkpoint"));
      checkpoints.create(connection, Endpoint.parse(database.address("postgres"), null, Map.of()));
      connection
          .unwrap(PGConnection.class)
          .getCopyAPI()
          .copyIn("COPY pgtrail.checkpoint_tables FROM STDIN (FORMAT csv, HEADER)", rows);
      StateTable table =
          new StateTable(connection, new GroupRows(checkpoints, "7724672772007318665/shop", "R1"));

      List<TableRecord> records = table.reload().all();
      assertThat(records)
          .extracting(
              record ->
                  record.target().name()
                      + " "
                      + record.state().name()
                      + " "
                      + record.state().from()
                      + " "
                      + record.contents())
          .containsExactly(
              "beat UNPROVEN 0/0 OURS",
              "caught CATCHING_UP 0/19584F0 OURS",
              "failed LOADING 0/0 TO_BE_REPLACED",
              "late NEEDS_LOAD 0/0 FOREIGN",
              "loaded LIVE 0/19559E8 OURS",
              "streamed UNPROVEN 0/0 OURS");

      table.update(records.stream().map(TableRecord::target).toList(), record -> record);
      assertThat(
              database.query("SELECT count(*), min(format_version) FROM pgtrail.checkpoint_tables"))
          .isEqualTo("6|2");
      assertThat(table.reload().all()).isEqualTo(records);

      Baseline baseline =
          new Baseline(new Lsn(7), Words.whole("\"My Schema\"*.t_?", Words::tablePattern));
      table.setBaseline(baseline);
      assertThat(table.reload().baseline().covers(Stream.of(new TableName("My Schema 2", "t_1"))))
          .isTrue();
      assertThat(table.reload().baseline().covers(Stream.of(new TableName("my schema", "t_1"))))
          .isFalse();
    } finally {
      database.drop();
    }
  }
}
