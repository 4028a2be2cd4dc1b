package io.pgtrail.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.postgres.login.ServerType;
import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Proxy;
import io.pgtrail.support.Server;
import java.io.IOException;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ConnectionPoolsIT {
  private static final String PURPOSE = "pool test";

  private final String role = Server.uniqueName("pooled");
  private final Database database = Server.target().createDatabase(role);
  private final Database postgres = Server.target().database("postgres");
  private final Endpoint endpoint = withPassword("first");

  private Endpoint withPassword(String password) {
    return Endpoint.parse(database.address(role), password, Map.of());
  }

  private static String ask(Endpoint endpoint, String sql) throws SQLException {
    try (ConnectionPools.Lease lease = ConnectionPools.borrow(endpoint, PURPOSE)) {
      return Database.query(lease.connection(), sql);
    }
  }

  private String backend() throws SQLException {
    return ask(endpoint, "SELECT pg_backend_pid()");
  }

  private void terminateBackends() {
    postgres.run(
        "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = '"
            + role
            + "'");
  }

  @BeforeEach
  void awaitPooling() {
    database.run("CREATE ROLE " + role + " LOGIN PASSWORD 'first'");
    Installation.await().until(() -> backend().equals(backend()));
  }

  @AfterEach
  void drop() {
    database.drop();
  }

  @Test
  void anIdleConnectionDoesNotMakeDropDatabaseFail() throws SQLException {
    backend();
    postgres.run("DROP DATABASE " + database.name());
    assertThatThrownBy(this::backend).hasMessageContaining("does not exist");
  }

  @Test
  void aRefusedLoginKeepsItsMessage_andANewPasswordIsUsed() throws SQLException {
    database.run("ALTER ROLE " + role + " PASSWORD 'second'");
    terminateBackends();
    Fault direct = catchThrowableOfType(Fault.class, () -> Connections.open(endpoint, PURPOSE));
    Fault pooled = catchThrowableOfType(Fault.class, this::backend);
    assertThat(pooled.code()).isEqualTo(Code.LOGIN_REFUSED);
    assertThat(pooled.text()).isEqualTo(direct.text());
    assertThat(ask(withPassword("second"), "SELECT 1")).isEqualTo("1");

    database.run("ALTER ROLE " + role + " PASSWORD 'first'");
    assertThat(ask(endpoint, "SELECT 1")).isEqualTo("1");
  }

  @Test
  void aRefusedLoginIsNotRetried() throws IOException {
    try (Proxy proxy = new Proxy(database.server().port())) {
      Endpoint relayed = endpoint.at("127.0.0.1:" + proxy.port(), ServerType.ANY);
      String pid = "SELECT pg_backend_pid()";
      Installation.await().until(() -> ask(relayed, pid).equals(ask(relayed, pid)));
      database.run("ALTER ROLE " + role + " NOLOGIN");
      terminateBackends();
      AtomicInteger logins = new AtomicInteger();
      proxy.cutBefore(
          bytes -> {
            logins.addAndGet(new String(bytes, UTF_8).contains("pgtrail " + PURPOSE) ? 1 : 0);
            return false;
          });
      assertThatThrownBy(() -> ask(relayed, pid)).hasMessageContaining("not permitted to log in");
      assertThat(logins).hasValue(1);
    }
  }

  @Test
  void aTerminatedBackendIsNotLent() throws SQLException {
    String before = backend();
    terminateBackends();
    assertThat(backend()).isNotEqualTo(before);
  }

  @Test
  void nothingOfOneLeaseReachesTheNext() throws SQLException {
    String state =
        "SELECT current_setting('lock_timeout'), current_setting('search_path'), current_setting('application_name'),"
            + " (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND pid = pg_backend_pid())";
    for (String residue :
        List.of(
            "SET lock_timeout = 5; SET search_path = public",
            "SELECT pg_advisory_lock(1)",
            "BEGIN; SET lock_timeout = 5")) {
      try (ConnectionPools.Lease lease = ConnectionPools.borrow(endpoint, PURPOSE)) {
        Sql.execute(lease.connection(), residue);
      }
      assertThat(ask(endpoint, state)).as(residue).isEqualTo("0||pgtrail pool test|0");
    }
  }

  @Test
  void anUnsupportedStatementLeavesTheConnectionUsable() throws SQLException {
    try (ConnectionPools.Lease lease = ConnectionPools.borrow(endpoint, PURPOSE)) {
      assertThat(
              Sql.succeeds(
                  lease.connection(),
                  "SELECT count(*) FROM pg_class FOR UPDATE",
                  SqlFaults.NOT_SUPPORTED))
          .isFalse();
      assertThat(Sql.holds(lease.connection(), "SELECT true")).isTrue();
    }
  }

  @Test
  void moreBorrowersThanThePoolHoldsDoNotQueue() throws SQLException {
    List<ConnectionPools.Lease> leases =
        Stream.generate(() -> ConnectionPools.borrow(endpoint, PURPOSE)).limit(10).toList();
    Set<Integer> backends = new HashSet<>();
    for (ConnectionPools.Lease lease : leases) {
      backends.add(Connections.backendPid(lease.connection()));
      lease.close();
    }
    assertThat(backends).hasSize(10);
  }
}
