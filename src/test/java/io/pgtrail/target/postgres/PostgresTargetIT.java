package io.pgtrail.target.postgres;

import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.support.Database;
import io.pgtrail.support.Server;
import io.pgtrail.target.TargetContract;
import io.pgtrail.target.postgres.checkpoint.CheckpointTable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;

class PostgresTargetIT extends TargetContract {
  private Database database;

  @Override
  protected String createTarget() throws SQLException {
    database = Server.target().createDatabase(Server.uniqueName("contract"));
    // Without a key, a row that came twice would show.
    database.run("CREATE TABLE t (id int, v text)");
    Endpoint endpoint = Endpoint.parse(database.address("postgres"), null, Map.of());
    try (Connection connection = Connections.open(endpoint, "test")) {
      new CheckpointTable(replicat.group.checkpointTable()).create(connection, endpoint);
    }
    return "USERID " + database.address("postgres");
  }

  @AfterEach
  void dropTarget() {
    database.drop();
  }

  @Override
  protected List<String> keys() {
    return database.query("SELECT id FROM t ORDER BY id").lines().toList();
  }
}
