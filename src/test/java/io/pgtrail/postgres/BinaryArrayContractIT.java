package io.pgtrail.postgres;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.Proxy;
import io.pgtrail.support.Server;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGStatement;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.Oid;
import org.postgresql.jdbc.PgArray;

/**
 * Batched apply hands the driver arrays that are already in PostgreSQL's binary format, through the
 * internal class PgArray. A driver that parsed them and sent text would still be correct, but slow.
 */
class BinaryArrayContractIT {
  @ParameterizedTest
  @ValueSource(ints = {0, 1, 5})
  void theDriverSendsTheBytesOfAPgArrayUnchanged(int prepareThreshold)
      throws IOException, SQLException {
    byte[] awkward = "é,\"{\\NULL}".getBytes(UTF_8);
    ByteBuffer array = ByteBuffer.allocate(32 + awkward.length);
    array.putInt(1).putInt(1).putInt(Oid.TEXT).putInt(3).putInt(1);
    array.putInt(awkward.length).put(awkward).putInt(-1).putInt(0);

    ByteArrayOutputStream wire = new ByteArrayOutputStream();
    try (Proxy proxy = new Proxy(Server.target().port());
        Connection connection =
            Connections.open(
                Endpoint.parse("postgres@127.0.0.1:" + proxy.port(), null, Map.of()), "contract");
        PreparedStatement statement = connection.prepareStatement("SELECT unnest(?)")) {
      proxy.cutBefore(
          bytes -> {
            wire.writeBytes(bytes);
            return false;
          });
      statement.unwrap(PGStatement.class).setPrepareThreshold(prepareThreshold);
      statement.setArray(
          1, new PgArray(connection.unwrap(BaseConnection.class), Oid.TEXT_ARRAY, array.array()));
      List<String> values = new ArrayList<>();
      try (ResultSet row = statement.executeQuery()) {
        while (row.next()) {
          values.add(row.getString(1));
        }
      }
      assertThat(values).containsExactly(new String(awkward, UTF_8), null, "");
    }
    assertThat(wire.toString(ISO_8859_1)).contains(new String(array.array(), ISO_8859_1));
  }
}
