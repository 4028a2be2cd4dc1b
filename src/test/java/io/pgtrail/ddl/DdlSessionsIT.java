package io.pgtrail.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Sql;
import io.pgtrail.support.Database;
import io.pgtrail.support.DdlTestBase;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Server;
import io.pgtrail.support.Structure;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** DDL beside other sessions: it behaves as it would without the capture, and arrives whole. */
@GroupsRunAs(Runner.THREADS)
class DdlSessionsIT extends DdlTestBase {
  /**
   * Runs steps such as {@code "a: BEGIN"} on one thread, so that a wait for another of the sessions
   * fails.
   */
  private void play(String... steps) throws SQLException {
    Map<String, Connection> sessions = new HashMap<>();
    try {
      for (String step : steps) {
        String[] parts = step.split(": ", 2);
        if (!sessions.containsKey(parts[0])) {
          sessions.put(parts[0], source.connect());
          Sql.execute(sessions.get(parts[0]), "SET lock_timeout = '20s'");
        }
        try (Statement statement = sessions.get(parts[0]).createStatement()) {
          statement.execute(parts[1]);
          assertThat((Throwable) statement.getWarnings()).as(step).isNull();
        }
      }
    } finally {
      sessions.values().forEach(Connections::close);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"REPEATABLE READ", "SERIALIZABLE"})
  void aCommandFromAnOldSnapshotKeepsWhatOthersHaveDoneSince(String level) throws SQLException {
    begin(
        "CREATE TYPE e AS ENUM ('x'); CREATE TABLE t (id int PRIMARY KEY, v int DEFAULT 1, old int); INSERT INTO t VALUES (1)");
    String open = "BEGIN ISOLATION LEVEL " + level + "; SELECT 1";
    play(
        "a: " + open,
        "b: ALTER TABLE t ADD theirs int DEFAULT 2, ALTER v SET DEFAULT 3, DROP old; ALTER TABLE t RENAME v TO w; CREATE INDEX their_index ON t (theirs)",
        "b: CREATE TABLE young (id int PRIMARY KEY, n int DEFAULT 4, gone int); CREATE DOMAIN small AS int; ALTER TYPE e ADD VALUE 'y'",
        "a: ALTER TABLE t ADD mine small; ALTER TABLE t ALTER w SET NOT NULL; ALTER TABLE t ALTER w DROP NOT NULL; CREATE INDEX ON t (mine)",
        "a: CREATE INDEX ON young (n); ALTER TABLE young ALTER n SET NOT NULL, DROP gone, ADD more text; ALTER TYPE e ADD VALUE 'w' BEFORE 'x'",
        "a: INSERT INTO young (id) VALUES (1); UPDATE t SET mine = 5; COMMIT",
        "b: ALTER TABLE t ADD later int; ALTER TABLE young ADD later int",
        "a: " + open + "; CREATE TABLE s1 (id int PRIMARY KEY)",
        "b: " + open + "; CREATE TABLE s2 (id int)",
        "a: CREATE INDEX ON s1 (id)",
        "b: CREATE INDEX ON s2 (id); ALTER TABLE s2 ADD PRIMARY KEY (id)",
        "a: COMMIT",
        "b: COMMIT");
    assertSameStructureAndRows();
  }

  @Test
  void commandsWaitForNoLockThatTheyDoNotNeed() throws SQLException {
    begin(
        """
        CREATE TYPE e AS ENUM ('a'); CREATE TABLE t1 (id int PRIMARY KEY, v e); CREATE TABLE t2 (LIKE t1 INCLUDING ALL);
        CREATE TABLE p (id int PRIMARY KEY DEFAULT 1) PARTITION BY LIST (id); CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
        CREATE TABLE p2 (LIKE p INCLUDING ALL); INSERT INTO p2 VALUES (2)""");
    play(
        "a: ALTER TYPE e RENAME TO f",
        "a: BEGIN; CREATE INDEX a1 ON t1 (v)",
        "b: BEGIN; CREATE INDEX b2 ON t2 (v); CREATE INDEX b1 ON t1 (v, id)",
        "a: CREATE INDEX a2 ON t2 (v, id)",
        "b: COMMIT",
        "a: COMMIT",
        "a: BEGIN; TRUNCATE p1",
        "b: ALTER TABLE p ATTACH PARTITION p2 FOR VALUES IN (2); ALTER TABLE p RENAME TO q; INSERT INTO t1 VALUES (1, 'a')",
        "a: INSERT INTO p1 VALUES (1); COMMIT");
    assertSameStructureAndRows();
  }

  @Test
  void theCaptureLeavesTheSessionAndItsOwnersDumpAlone() {
    String owner = Server.uniqueName("owner");
    source.run("CREATE ROLE " + owner);
    begin("CREATE TABLE t (id serial PRIMARY KEY)");
    assertThat(
            source.query(
                "SELECT count(*) FROM pg_class WHERE relnamespace = 'pgtrail'::regnamespace AND relkind IN ('r', 'S') AND NOT has_table_privilege('"
                    + owner
                    + "', oid, 'SELECT')"))
        .isEqualTo("0");
    source.run(
        "SELECT setval('t_id_seq', 76); INSERT INTO t DEFAULT VALUES; CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u SELECT lastval()");
    assertThat(source.query("TABLE u")).isEqualTo("77");
  }

  @Test
  void tablesThatFindNoFreePublicationAreLoadedWithoutAnOperator() throws SQLException {
    begin("");
    pipeline.sync();
    play(
        Stream.concat(
                IntStream.range(0, 10)
                    .mapToObj(
                        "%1$d: BEGIN; CREATE TABLE t%1$d (id int PRIMARY KEY); INSERT INTO t%1$d SELECT 1 WHERE %1$d < 9"
                            ::formatted),
                IntStream.range(0, 10).mapToObj("%d: COMMIT"::formatted))
            .toArray(String[]::new));
    pipeline.sync();
    home.awaitWhileRunning(
        "the late tables", () -> target.query("SELECT count(*) FROM t7, t8").equals("1"));
    source.run("INSERT INTO t9 VALUES (1)");
    home.awaitWhileRunning("the empty one", () -> target.query("TABLE t9").equals("1"));
    assertSameStructureAndRows();
  }

  /** The latest minor releases lock a schema for its rename, with or without the capture. */
  private boolean renameWaitsForNewObjects() throws SQLException {
    Database scratch = source.server().createDatabase(Server.uniqueName("probe"));
    scratch.run("CREATE SCHEMA probe");
    try (Connection creator = scratch.connect();
        Connection renamer = scratch.connect()) {
      Sql.execute(creator, "BEGIN; CREATE TABLE probe.t ()");
      Sql.execute(renamer, "SET lock_timeout = 1; BEGIN");
      return !Sql.succeeds(renamer, "ALTER SCHEMA probe RENAME TO renamed", "55P03");
    } finally {
      scratch.drop();
    }
  }

  @Test
  void rowsAndDdlThatAreWrittenWhileSchemasSwapNamesReachTheirOwnTables() throws SQLException {
    pipeline.both(
        "CREATE SCHEMA live; CREATE TABLE live.t (id int PRIMARY KEY); CREATE SCHEMA pgtrail_next; CREATE TABLE pgtrail_next.t (id int PRIMARY KEY)");
    pipeline.extractParameters("DDL\nTABLE *.*;");
    pipeline.replicatParameters("DDL\nMAP *.*, TARGET *.*;");
    pipeline.setUp();
    play(
        "a: BEGIN; INSERT INTO live.t VALUES (1); ALTER TABLE live.t ADD n "
            + (renameWaitsForNewObjects()
                ? "int DEFAULT 7"
                : "serial; CREATE TABLE live.u (id int PRIMARY KEY); INSERT INTO live.u VALUES (1)"),
        "b: INSERT INTO pgtrail_next.t VALUES (2); ALTER SCHEMA live RENAME TO old; ALTER SCHEMA pgtrail_next RENAME TO live",
        "a: COMMIT",
        "b: INSERT INTO live.t VALUES (3); ALTER TABLE old.t DROP n; INSERT INTO old.t VALUES (4)");
    pipeline.assertSameAfterSync();
    assertThat(Structure.of(target, "old")).isEqualTo(Structure.of(source, "old"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"live", "*"})
  void tablesThatASchemasRenameBringsIntoAMapAreLoaded(String captured) {
    pipeline.both(
        "CREATE SCHEMA live; CREATE TABLE live.t (id int PRIMARY KEY); INSERT INTO live.t VALUES (1)");
    pipeline.extractParameters("DDL\nTABLE " + captured + ".*;");
    pipeline.replicatParameters("DDL\nMAP live.*, TARGET live.*;");
    pipeline.setUp();
    source.run(
        "CREATE SCHEMA staged; CREATE TYPE staged.e AS ENUM ('a'); CREATE TABLE staged.t (id int PRIMARY KEY); CREATE TABLE staged.u (v staged.e PRIMARY KEY); INSERT INTO staged.t VALUES (2); INSERT INTO staged.u VALUES ('a')",
        "ALTER SCHEMA live RENAME TO retired; ALTER SCHEMA staged RENAME TO live");
    pipeline.sync();
    home.awaitWhileRunning(
        "both tables",
        () ->
            !target.query("SELECT to_regclass('live.u')").isEmpty()
                && target.query("SELECT * FROM live.t, live.u").equals("2|a"));
  }

  @Test
  void aCaptureThatFailsLetsTheCommandThroughAndStopsTheReplicatBeforeRowsThatDoNotFit() {
    begin("CREATE TABLE t (id int PRIMARY KEY)");
    pipeline.sync();
    source.run(
        "ALTER TABLE pgtrail.ddl_captures RENAME TO away; ALTER TABLE t ADD v int; ALTER TABLE pgtrail.away RENAME TO ddl_captures",
        "INSERT INTO t VALUES (1, 2)");
    assertThat(home.awaitExit("r1").failure())
        .contains("could not be captured", "Make the same change on the target");
    target.run("ALTER TABLE t ADD v int");
    pipeline.assertSameAfterSync();
    home.awaitWhileRunning(
        "the Extract to read the catalog anew",
        () -> home.read("dirchk/E1.obj").contains("\"name\":\"v\""));
    source.run("ALTER TABLE t ADD w int DEFAULT 3");
    assertSameStructureAndRows();
  }

  @Test
  void enumValuesThatAreWrittenWhileLabelsAreRenamedKeepTheirMeaning() throws SQLException {
    begin(
        """
   CREATE TYPE e AS ENUM ('a', 'b', 'c "d"'); CREATE TYPE pair AS (n int, v e); CREATE TABLE plain (v e PRIMARY KEY, list e[], said text);
   CREATE TABLE nested (id int PRIMARY KEY, p pair); CREATE TABLE swapped (id int PRIMARY KEY, v e); INSERT INTO plain VALUES ('b')""");
    play(
        "a: BEGIN; INSERT INTO plain VALUES ('a', ARRAY['b', NULL, 'c \"d\"', 'a']::e[], 'a'); DELETE FROM plain WHERE v = 'b'",
        "b: ALTER TYPE e RENAME VALUE 'a' TO 'x, y'; ALTER TYPE e RENAME VALUE 'b' TO 'NULL'; ALTER TYPE e RENAME VALUE 'c \"d\"' TO 'z'",
        "a: INSERT INTO plain VALUES ('z'); COMMIT");
    assertSameStructureAndRows();
    assertThat(pipeline.shell("VIEW DDL r1")).doesNotContain("public.plain");
    play(
        "a: BEGIN; INSERT INTO swapped VALUES (1, 'z'); INSERT INTO nested VALUES (1, (1, 'z'))",
        "b: ALTER TYPE e RENAME VALUE 'z' TO 'w'; ALTER TYPE e RENAME VALUE 'NULL' TO 'z'",
        "a: COMMIT");
    pipeline.sync();
    home.awaitWhileRunning(
        "the reloads", () -> target.query("SELECT v, p FROM swapped, nested").equals("w|(1,w)"));
  }

  @Test
  void aTableThatTheTriggerCannotReadIsLoadedInstead() {
    String role = Server.uniqueName("role");
    source.run("CREATE ROLE " + role);
    begin("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)");
    source.run(
        "ALTER TABLE t OWNER TO " + role + ", ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
        "SET ROLE " + role + "; ALTER TABLE t ADD luck float8 DEFAULT random()");
    pipeline.sync();
    home.awaitWhileRunning(
        "the reload", () -> target.query("TABLE t").equals(source.query("TABLE t")));
  }

  @Test
  void liveDdlBringsTheOlderObjectsThatItNeeds() {
    source.run(
        """
        CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN feeling AS mood; CREATE SEQUENCE numbers; CREATE TYPE unused AS (a int);
        CREATE FUNCTION inner_code() RETURNS text LANGUAGE sql AS $$SELECT 'x'$$;
        CREATE FUNCTION code() RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN public.inner_code(); END'""");
    begin("");
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY DEFAULT nextval('numbers'), f feeling[]); ALTER TABLE t ADD c text DEFAULT code(); INSERT INTO t (f) VALUES ('{ok}')");
    pipeline.assertSameAfterSync();
    assertThat(target.query("SELECT code(), to_regtype('unused')")).isEqualTo("x|");
  }

  @Test
  void aCaptureOfVersion1WorksOnAndIsRenewedBetweenTwoCommands() throws IOException {
    source.run(Files.readString(Path.of("src/test/resources/capture-v1/install.sql")));
    begin("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)");
    source.run(
        "ALTER TABLE t ADD luck float8 DEFAULT random(); CREATE TABLE keyless (n int); INSERT INTO keyless VALUES (1)");
    assertSameStructureAndRows();
    assertThat(pipeline.shell("INFO DDL")).contains("It is an old one", "INFO DDL, SQL");
    String renewal =
        pipeline
            .shell("DBLOGIN USERIDALIAS src\nINFO DDL, SQL")
            .replaceFirst("(?s).*?(?=BEGIN ISOLATION)", "");
    home.stop("e1");
    source.run(
        "ALTER TABLE t ADD before int",
        renewal,
        "ALTER TABLE t ADD after int; ALTER TABLE keyless ADD PRIMARY KEY (n)");
    assertSameStructureAndRows();
    assertThat(source.query("SELECT relreplident FROM pg_class WHERE relname = 'keyless'"))
        .isEqualTo("d");
    assertThat(pipeline.shell("INFO DDL"))
        .contains("installed and enabled")
        .doesNotContain("old one");
    home.stop("e1");
    pipeline.shell("DELETE EXTRACT e1");
    assertThat(
            source.query(
                "SELECT (SELECT count(*) FROM pg_event_trigger), to_regnamespace('pgtrail')"))
        .isEqualTo("0|");
  }
}
