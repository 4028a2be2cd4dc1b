package io.pgtrail.target.postgres.batch;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.support.Database;
import io.pgtrail.support.Proxy;
import io.pgtrail.support.Samples;
import io.pgtrail.support.Server;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** {@link PreparedStatements} leans on the driver's internals, so a new driver must pass these. */
class PreparedStatementsContractIT {
  private static final TableName TABLE = Samples.name("pg_temp.t");

  private Proxy proxy;
  private Connection connection;
  private PreparedStatements prepared;

  @BeforeEach
  void connect() throws SQLException {
    proxy = new Proxy(Server.target().port());
    connection =
        Connections.open(
            Endpoint.parse("postgres@127.0.0.1:" + proxy.port(), null, Map.of()), "contract");
    connection.setAutoCommit(false);
    Sql.execute(connection, "CREATE TEMPORARY TABLE t (v text UNIQUE)");
    prepared = new PreparedStatements(connection);
  }

  @AfterEach
  void disconnect() throws IOException, SQLException {
    connection.close();
    proxy.close();
  }

  private static PreparedStatements.Call insert(String value) {
    ByteBuffer slice =
        value == null
            ? null
            : ByteBuffer.wrap(("<" + value + ">").getBytes(UTF_8), 1, value.length());
    return new PreparedStatements.Call(
        new BoundStatement(
            "INSERT INTO pg_temp.t VALUES (convert_from(?, 'UTF8'))",
            List.of(BoundStatement.Parameter.bytea(slice))),
        TABLE);
  }

  private static PreparedStatements.Call count() {
    return new PreparedStatements.Call(BoundStatement.of("SELECT count(*) FROM pg_temp.t"), TABLE);
  }

  /** Returns what has passed in both directions. */
  private String wireOf(PreparedStatements.Call... calls) throws SQLException {
    ByteArrayOutputStream wire = new ByteArrayOutputStream();
    proxy.cutBefore(
        bytes -> {
          wire.writeBytes(bytes);
          return false;
        });
    assertThat(prepared.run(List.of(calls)).counts()).hasSameSizeAs(calls);
    return wire.toString(ISO_8859_1);
  }

  @Test
  void anyMixTakesOneRoundTripAndIsParsedOnlyOnceUntilItsTableHasGrown() throws SQLException {
    String readyForQuery = "Z\0\0\0\5T";
    assertThat(wireOf(insert("a"), count(), insert("b")))
        .containsOnlyOnce("INSERT INTO")
        .containsOnlyOnce(readyForQuery);
    assertThat(wireOf(count(), insert("c"), insert(null), count()))
        .doesNotContain("pg_temp")
        .containsOnlyOnce(readyForQuery);
    prepared.inserted(TABLE, 5000);
    assertThat(wireOf(count())).contains("SELECT count");
    prepared.forget(TABLE);
    assertThat(wireOf(count())).contains("SELECT count");
    assertThat(Database.query(connection, "SELECT array_agg(v ORDER BY v) FROM pg_temp.t"))
        .isEqualTo("{a,b,c,NULL}");
  }

  @Test
  void theCountsEndAtTheStatementThatHasFailedAlsoPastTheDriversOwnSyncs() throws SQLException {
    List<PreparedStatements.Call> calls =
        new ArrayList<>(IntStream.range(0, 1000).mapToObj(i -> insert("v" + i)).toList());
    calls.addAll(List.of(count(), insert("v7"), count()));
    PreparedStatements.Results results = prepared.run(calls);
    assertThat(results.counts()).hasSize(1001).endsWith(1L, 1000L);
    assertThat(results.failure().getSQLState()).isEqualTo("23505");
    connection.rollback();
    Sql.execute(connection, "CREATE TEMPORARY TABLE t (v text)");
    assertThat(prepared.run(List.of(insert("a"), count())).counts()).containsExactly(1L, 1L);
  }
}
