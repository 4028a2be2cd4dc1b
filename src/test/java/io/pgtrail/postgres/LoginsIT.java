package io.pgtrail.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Outage;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.PgBouncer;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Logins against a server with TLS, passwords and client certificates, and through PgBouncer. */
class LoginsIT {
  private static final String PASSWORD = "t0p:secret";
  private static final Path FILES = Scratch.directory("pgtrail-logins-");
  private static Server server;
  private static String host;

  @BeforeAll
  static void startServer() throws IOException {
    for (String name : List.of("ca", "other")) {
      openssl(
          "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=%1$s -keyout %1$s.key -out %1$s.crt"
              .formatted(name));
    }
    certify("server", "localhost", "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256");
    certify("pkcs8", "certified", "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256");
    certify("sec1", "certified", "ecparam -genkey -name prime256v1");
    certify("pkcs1", "certified", "genrsa -traditional");
    server = Server.forTests("");
    host = "127.0.0.1:" + server.port();
    for (String name : List.of("server.key", "server.crt", "ca.crt")) {
      server.write(name, Files.readString(FILES.resolve(name)));
    }
    server
        .database("postgres")
        .run(
            "CREATE ROLE cdc LOGIN PASSWORD '"
                + PASSWORD
                + "'; CREATE ROLE certified LOGIN; ALTER ROLE cdc SET default_transaction_read_only = on");
    server.write("more.conf", "ssl = on\nssl_ca_file = 'ca.crt'\n");
    server.write(
        "pg_hba.conf",
        "host all postgres all trust\nhostssl all certified all cert\nhost all all all scram-sha-256\n");
    server.stop("fast");
    server.start();
    Files.writeString(
        FILES.resolve("pgpass"), "*:1:*:cdc:wrong\n" + host + ":*:cdc:t0p\\:secret\n");
  }

  @AfterAll
  static void stopServer() {
    server.close();
    Scratch.delete(FILES);
  }

  private static void openssl(String arguments) {
    Ran.of(new ProcessBuilder(("openssl " + arguments).split(" ")).directory(FILES.toFile()), "")
        .orFail();
  }

  private static void certify(String name, String subject, String making) {
    openssl(making + " -out " + name + ".key");
    openssl(
        "req -new -key %1$s.key -subj /CN=%2$s -CA ca.crt -CAkey ca.key -out %1$s.crt"
            .formatted(name, subject));
  }

  private static String userOf(String address) throws SQLException {
    Endpoint endpoint =
        Endpoint.parse(
            address.replace("HOST", host).replace("FILES", FILES.toString()), null, Map.of());
    try (Connection connection = Connections.open(endpoint, "test")) {
      return Sql.string(connection, "SELECT current_user");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"pkcs8", "sec1", "pkcs1"})
  void aClientKeyMayHaveAnyFormThatOpensslWrites(String form) throws SQLException {
    assertThat(
            userOf(
                "postgresql://certified@HOST/postgres?sslmode=require&sslrootcert=FILES/ca.crt&sslcert=FILES/%1$s.crt&sslkey=FILES/%1$s.key"
                    .formatted(form)))
        .isEqualTo("certified");
  }

  @Test
  void aReadOnlyPrimaryIsFoundAmongSeveralHostsWithItsPasswordFromAFile() throws SQLException {
    assertThat(
            userOf(
                "postgresql://cdc@127.0.0.1:%s,HOST/postgres?passfile=FILES/pgpass&channel_binding=require"
                    .formatted(Scratch.freePort())))
        .isEqualTo("cdc");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      postgres  | sslmode=require&sslrootcert=FILES/other.crt | TLS
      certified | sslmode=require&sslrootcert=FILES/other.crt&sslcert=FILES/sec1.crt&sslkey=FILES/sec1.key | TLS
      certified | sslmode=require&sslcert=FILES/sec1.crt&sslkey=FILES/ca.crt | ca.crt
      postgres  | channel_binding=require | Channel binding is required
      postgres  | target_session_attrs=standby | is a standby
      """)
  void whatLibpqRefusesIsRefused(String user, String options, String reason) {
    assertThatThrownBy(() -> userOf("postgresql://" + user + "@HOST/postgres?" + options))
        .isInstanceOf(Fault.class)
        .hasMessageContaining(reason.equals("TLS") ? Code.TLS_FAILED.id() : reason);
  }

  @Test
  void aStoredLoginIsReadAgainForEachConnectionAndFetchesItsPasswordThen() throws IOException {
    try (Installation home = new Installation()) {
      home.shell(
          "ALTER CREDENTIALSTORE ADD USER cdc@" + host + "/postgres PASSWORDFILE secret ALIAS a");
      Endpoint endpoint = Logins.named(home.home(), "a");
      assertThatThrownBy(() -> Connections.open(endpoint, "test"))
          .isInstanceOf(Outage.class)
          .hasMessageContaining("PASSWORDFILE of alias a");
      home.write("secret", PASSWORD + "\r\n");
      Connections.close(Connections.open(endpoint, "test"));

      home.shell(
          "ALTER CREDENTIALSTORE REPLACE USER cdc@"
              + host
              + "/postgres PASSWORDCOMMAND 'cat $PGUSER' ALIAS a");
      assertThatThrownBy(() -> Connections.open(endpoint, "test"))
          .hasMessageContainingAll("status 1", "cat: cdc");
      home.write("cdc", PASSWORD);
      Connections.close(Connections.open(endpoint.impatient(), "test"));
    }
  }

  @Test
  void aTransactionPoolerIsRefusedBeforeItsSessionsAreTouchedAndASessionPoolerIsNot()
      throws SQLException {
    Database database = server.database("postgres");
    try (PgBouncer pooler = new PgBouncer(database, "transaction")) {
      assertThatThrownBy(() -> userOf("postgresql://" + pooler.address() + "?prepareThreshold=1"))
          .hasMessageContaining("pooler in transaction mode");
      try (Connection other = pooler.connect()) {
        assertThat(Database.query(other, "SHOW row_security")).isEqualTo("on");
      }
    }
    try (PgBouncer pooler = new PgBouncer(database, "session")) {
      assertThat(userOf(pooler.address())).isEqualTo("postgres");
    }
  }
}
