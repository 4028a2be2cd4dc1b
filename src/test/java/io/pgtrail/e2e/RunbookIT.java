package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pgtrail.model.Code;
import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.PgBouncer;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.PooledClients;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Scale;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * The switch behind PgBouncer of docs/migrating.md, with its commands as they are printed. With
 * PG_TARGET_BIN it crosses versions.
 */
class RunbookIT {
  private static final String ROLES =
      "CREATE ROLE %1$s LOGIN REPLICATION CREATEROLE BYPASSRLS PASSWORD '%2$s' IN ROLE pg_signal_backend, pg_read_all_data; CREATE ROLE %3$s ROLE %1$s";

  private static final String SCHEMA =
      """
      CREATE SCHEMA core; CREATE EXTENSION citext SCHEMA core;
      CREATE TABLE core.tenants (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name core.citext UNIQUE, orders int DEFAULT 0, logo oid);
      CREATE TABLE core.orders (id bigserial, tenant int REFERENCES core.tenants, kind varchar(9) CHECK (kind IN ('a', 'b')), PRIMARY KEY (id, tenant)) PARTITION BY LIST (tenant);
      CREATE TABLE core.orders_1 PARTITION OF core.orders FOR VALUES IN (1);
      CREATE FUNCTION core.count_order() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE tenants SET orders = orders + 1 WHERE id = NEW.tenant; RETURN NULL; END';
      CREATE TRIGGER counted AFTER INSERT ON core.orders FOR EACH ROW EXECUTE FUNCTION core.count_order();
      INSERT INTO core.tenants (name, logo) VALUES ('one', lo_from_bytea(0, convert_to(repeat('logo', 100000), 'UTF8')));
      CREATE UNLOGGED TABLE core.sessions AS SELECT 1 AS id; CREATE MATERIALIZED VIEW core.names AS SELECT name FROM core.tenants;
      GRANT USAGE ON SCHEMA core TO APP; GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA core TO APP; GRANT USAGE ON ALL SEQUENCES IN SCHEMA core TO APP
      """;

  private static final List<String> DEPLOYMENT =
      List.of(
          "CREATE TABLE core.keys (id int PRIMARY KEY, tenant int REFERENCES core.tenants); GRANT SELECT ON core.keys TO APP; ALTER TABLE core.keys ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON core.keys TO APP USING (tenant = 1)",
          "INSERT INTO core.keys SELECT g, 1 FROM generate_series(1, 500) g",
          "CREATE INDEX CONCURRENTLY ON core.keys (tenant)",
          "CREATE EXTENSION hstore SCHEMA core",
          "SELECT lo_put(logo, 300000, 'new'), lo_create(0) FROM core.tenants; INSERT INTO core.sessions VALUES (2); CREATE UNLOGGED TABLE core.late AS SELECT 3 AS id");

  private static final String FACTS =
      """
      SELECT (SELECT string_agg(concat_ws(' ', oid, lomowner::regrole, md5(lo_get(oid))), ', ' ORDER BY oid) FROM pg_largeobject_metadata),
        (SELECT sum(id) FROM sessions), (TABLE late), (SELECT count(*) FROM names), (SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND convalidated)
      """;

  private final String mover = Server.uniqueName("mover");
  private final String owner = Server.uniqueName("owner");
  private final String app = Server.uniqueName("app");
  private final Installation home = new Installation();
  private final Database source = Server.source().createDatabase(Server.uniqueName("source"));
  private final Database target = Server.target().createDatabase(Server.uniqueName("target"));

  @AfterEach
  void remove() {
    home.close();
    source.drop();
    target.drop();
  }

  /** Returns the runbook's line that begins so, with this test's servers in it. */
  private String printed(String beginning, PgBouncer pooler) throws IOException {
    return Files.readAllLines(Path.of("docs/migrating.md")).stream()
        .filter(
            line ->
                line.startsWith(beginning)
                    && line.matches(".*(--whole-schema|HOOK 'conf).*|VERIFY.*"))
        .findFirst()
        .orElseThrow()
        .replace("mover@db1/shop", source.address(mover + ":" + Pipeline.PASSWORD))
        .replace("mover@db2/shop", target.address(mover + ":" + Pipeline.PASSWORD))
        .replace("conf/switch.sh", pooler.hook());
  }

  private void asOwner(Database database, String... statements) {
    database.run(
        Stream.concat(
                Stream.of("SET ROLE " + owner),
                Stream.of(statements).map(statement -> statement.replace("APP", app)))
            .toArray(String[]::new));
  }

  @Test
  @Tag(Scale.LONG)
  void aWholeDatabaseMovesAndComesBackUnderLoadWithoutASuperuserAndNoClientMeetsAnError()
      throws Exception {
    assumeTrue(Server.hasClientPrograms(), "pg_dump is not installed");
    for (Database side : List.of(source, target)) {
      side.run(
          ROLES.formatted(mover, Pipeline.PASSWORD, owner),
          "ALTER DATABASE " + side.name() + " OWNER TO " + owner);
    }
    source.run(
        "CREATE ROLE %1$s LOGIN PASSWORD '%4$s'; ALTER ROLE %1$s SET work_mem = '9MB'; ALTER DATABASE %2$s SET search_path = core; ALTER ROLE %3$s SET session_replication_role = replica"
            .formatted(app, source.name(), mover, Pipeline.PASSWORD));
    asOwner(source, SCHEMA);
    try (PgBouncer pooler = new PgBouncer(source, "transaction", app)) {
      for (Database side : List.of(source, target)) {
        String script =
            home.shell(
                "DBLOGIN USERID "
                    + side.address(mover)
                    + ", PASSWORD "
                    + Pipeline.PASSWORD
                    + "\nINFO DDL, SQL");
        side.run(script.substring(script.indexOf("database.") + "database.".length()));
      }
      String[] replicate =
          printed("pgtrail replicate", pooler).substring("pgtrail ".length()).split(" ");
      Ran.of(home.command(ArrayUtils.add(replicate, "--dry-run")), "").orFail();
      long commits;
      try (PooledClients clients =
          new PooledClients(
              pooler,
              2,
              Duration.ofMillis(10),
              () -> "INSERT INTO orders (tenant, kind) VALUES (1, 'a')")) {
        home.write("conf/mgr.prm", "PORT " + Scratch.freePort());
        Ran.of(home.command(replicate), "").orFail();
        target.run(
            "SET ROLE " + mover, "ALTER ROLE " + app + " PASSWORD '" + Pipeline.PASSWORD + "'");
        asOwner(source, DEPLOYMENT.toArray(String[]::new));
        assertThat(home.attempt(printed("VERIFY", pooler)).failure())
            .contains("large objects are not: 1 missing, 0 extra, 1 different");
        assertThat(home.shell(printed("CHECK CUTOVER", pooler)))
            .contains("CUTOVER adds what was held back");

        assertThat(home.shell(printed("CUTOVER copy_r,", pooler)))
            .contains("The clients are on the target")
            .doesNotContain(Code.SCHEMAS_DIFFER.id(), Code.NOT_REPLICATED.id());
        clients.awaitMore();
        assertThat(target.query(FACTS)).isEqualTo(source.query(FACTS));
        assertThatThrownBy(() -> source.run("DELETE FROM core.keys"))
            .hasMessageContaining("read-only");
        asOwner(
            target,
            "CREATE TABLE core.orders_2 PARTITION OF core.orders FOR VALUES IN (2)",
            "INSERT INTO core.tenants (name, logo) VALUES ('two', lo_from_bytea(0, 'later')); INSERT INTO core.orders (tenant) VALUES (2); DELETE FROM core.sessions WHERE id = 1; REFRESH MATERIALIZED VIEW core.names");

        Ran fallback = home.attempt(printed("CUTOVER copy_r_back_r,", pooler));
        assertThat(home.shell("INFO REPLICAT copy_r_back_r")).doesNotContain("ABENDED");
        assertThat(fallback.orFail()).doesNotContain(Code.SCHEMAS_DIFFER.id());
        clients.awaitMore();
        assertThat(source.query(FACTS)).isEqualTo(target.query(FACTS));
        clients.close();
        commits = clients.commits();
      }
      assertThat(
              source.query(
                  "SELECT count(*), count(DISTINCT id), (SELECT sum(orders) FROM tenants) FROM orders"))
          .isEqualTo("%1$s|%1$s|%1$s".formatted(commits + 1));
      assertThat(target.query("SELECT rolconfig FROM pg_roles WHERE rolname = '" + app + "'"))
          .isEqualTo("{work_mem=9MB}");
    }
  }
}
