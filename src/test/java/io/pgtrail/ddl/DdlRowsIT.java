package io.pgtrail.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.DdlTestBase;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Recipes;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Structure;
import io.pgtrail.support.Writer;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** Rows that DDL makes or changes, which the stream does not bring. */
@GroupsRunAs(Runner.THREADS)
class DdlRowsIT extends DdlTestBase {
  private static final String FILLED =
      "CREATE TABLE t (id int PRIMARY KEY, v text, at timestamp); INSERT INTO t SELECT i, i * 3, '2020-01-01' FROM generate_series(1, 500) i";

  @Test
  void defaultsAndConversionsArriveWithTheSourcesValues() {
    begin(
        FILLED
            + "; CREATE TABLE child (t int PRIMARY KEY REFERENCES t); INSERT INTO child VALUES (1)");
    migrate(
        "ALTER TABLE t ADD seen timestamptz NOT NULL DEFAULT now(), ADD tags text[] DEFAULT '{\"a,b\",NULL}', ADD nothing text DEFAULT ''",
        "ALTER TABLE t ADD luck float8 DEFAULT random(), ADD nr serial; UPDATE t SET v = '0' WHERE id = 1",
        "SET TimeZone = 'Asia/Tokyo'; ALTER TABLE t ALTER at TYPE timestamptz; RESET TimeZone",
        "ALTER TABLE t ALTER v TYPE int USING v::int + (random() * 9)::int",
        "ALTER TABLE t ALTER v TYPE int USING v * 2",
        "ALTER TABLE t ALTER id TYPE bigint",
        "ALTER TABLE t ADD serial_too bigint GENERATED ALWAYS AS IDENTITY, ADD odd text DEFAULT E'\"(,)\\\\\\n' || random()",
        "BEGIN ISOLATION LEVEL REPEATABLE READ; ALTER TABLE t ALTER id TYPE int USING id + 0; DELETE FROM t WHERE id = 2; COMMIT");
  }

  @Test
  void tablesThatAreMadeWithTheirRows() {
    begin(FILLED);
    migrate(
        "CREATE TABLE a AS SELECT id, random() FROM t; UPDATE a SET random = 0 WHERE id = 1",
        "SELECT id, clock_timestamp() INTO b FROM t",
        "CREATE UNLOGGED TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)",
        "ALTER TABLE u SET LOGGED",
        "CREATE SCHEMA outside; CREATE TABLE outside.o (id int PRIMARY KEY, v text DEFAULT 'x'); CREATE INDEX ON outside.o (v); INSERT INTO outside.o VALUES (1)",
        "ALTER TABLE outside.o SET SCHEMA public; INSERT INTO o VALUES (2); INSERT INTO u VALUES (2)",
        "CREATE TEMP TABLE brief AS SELECT 1 AS n; CREATE INDEX ON brief (n); CREATE TABLE kept (LIKE brief); INSERT INTO kept TABLE brief; DROP TABLE brief",
        """
        CREATE FUNCTION make(name text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE format('CREATE TABLE %I AS SELECT random(); INSERT INTO %1$I VALUES (1)', name); END $$;
        SELECT make('c'); DO $$ BEGIN FOR i IN 1..3 LOOP BEGIN PERFORM make('d' || i); PERFORM 1 / (i - 2); EXCEPTION WHEN division_by_zero THEN END; END LOOP; END $$""");
  }

  @Test
  void aPublicationForAllTablesSendsRowsBeforeTheirTableIsDescribed() {
    source.run("CREATE PUBLICATION everything FOR ALL TABLES");
    begin(
        FILLED,
        "DDLOPTIONS ADDTRANDATA\nTRANLOGOPTIONS STREAMINGOPTIONS (publication_names=\"everything\";)",
        "");
    migrate(
        "CREATE TABLE a AS SELECT id, random() FROM t; UPDATE a SET random = 0 WHERE id = 1",
        "CREATE TABLE b (id int PRIMARY KEY); INSERT INTO b VALUES (1); CREATE TABLE c AS TABLE b; INSERT INTO b VALUES (2)",
        "ALTER TABLE t ADD luck float8 DEFAULT random()",
        "ALTER TABLE a RENAME TO z; DELETE FROM z WHERE id > 9");
    source.run("EXPLAIN ANALYZE CREATE TABLE unseen AS SELECT 1 AS id");
    assertThat(home.awaitExit("r1").failure()).contains("public.unseen");
    pipeline.shell("LOAD r1, TABLE public.unseen, CREATETABLES");
    assertSameStructureAndRows();
  }

  @Test
  void aTableThatNoTriggerSawIsReportedAndMarkedForALoad() {
    begin("");
    pipeline.sync();
    source.run("EXPLAIN ANALYZE CREATE TABLE unseen AS SELECT 1 AS id");
    home.awaitMessage("e1", "public.unseen");
  }

  @Test
  void aboveTheLimitTheTableIsReloadedWhileItIsWritten() {
    begin(FILLED, "DDLOPTIONS MAXIMAGEMB 0", "");
    pipeline.sync();
    try (Writer writer =
        new Writer(
            source,
            Duration.ofMillis(5),
            () -> "UPDATE t SET at = now() WHERE id = (SELECT (random() * 500)::int)")) {
      source.run(
          "ALTER TABLE t ADD luck float8 NOT NULL DEFAULT random()",
          "ALTER TABLE t ALTER v TYPE int USING v::int + 1",
          "ALTER TABLE t ADD later int DEFAULT 1");
      writer.awaitMore(20);
    }
    awaitReload();
    assertSameStructureAndRows();
    source.run("UPDATE t SET later = 2 WHERE id < 9");
    pipeline.assertSameAfterSync();
  }

  private void awaitReload() {
    pipeline.sync();
    home.awaitWhileRunning(
        "the reload",
        () ->
            target
                .query(
                    "SELECT bool_and(state IN ('LIVE', 'UNPROVEN')) FROM pgtrail.checkpoint_tables")
                .equals("t"));
  }

  @Test
  void whatOnlyTheTargetHasOutlivesARewrite() {
    begin(FILLED);
    target.run("ALTER TABLE t ADD mine int; UPDATE t SET mine = id");
    source.run(
        "ALTER TABLE t ADD luck float8 DEFAULT random(), ADD nr int GENERATED ALWAYS AS IDENTITY, ALTER at TYPE int USING id");
    awaitReload();
    String sums = "SELECT sum(nr), sum(at), sum(hashtext(luck::text)) FROM t";
    assertThat(target.query(sums)).isEqualTo(source.query(sums));
    assertThat(target.query("SELECT count(*) FROM t WHERE mine = id")).isEqualTo("500");
  }

  @Test
  void aTableThatIsSwappedIntoAMapAndAPartitionedOneThatIsFlattened() {
    pipeline.both(FILLED);
    source.run(
        "CREATE TABLE p (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE p1 PARTITION OF p DEFAULT");
    target.run("CREATE TABLE flat (id int PRIMARY KEY)");
    pipeline.extractParameters("DDL\nTABLE public.*;");
    pipeline.replicatParameters(
        "DDL\nMAP public.t, TARGET public.t;\nMAP public.p, TARGET public.flat;");
    pipeline.setUp();
    source.run(
        "INSERT INTO p VALUES (1); ALTER TABLE p ADD at timestamptz NOT NULL DEFAULT now(); UPDATE t SET v = 'old'",
        "CREATE TABLE fresh (LIKE t INCLUDING ALL); INSERT INTO fresh VALUES (7, 'new')",
        "ALTER TABLE t RENAME TO stale; ALTER TABLE fresh RENAME TO t");
    awaitReload();
    assertThat(target.query("SELECT * FROM t, flat")).isEqualTo(source.query("SELECT * FROM t, p"));
  }

  @Test
  void filtersAndHiddenColumnsHoldForDdlToo() throws IOException {
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY, secret text); INSERT INTO t VALUES (1, 'hush'), (20, 'hush')");
    target.run("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)");
    pipeline.extractParameters("DDL\nTABLE public.t, COLSEXCEPT (secret), WHERE (id < 10);");
    pipeline.replicatParameters("DDL\nMAP public.*, TARGET public.*;");
    pipeline.setUp();
    source.run(
        "ALTER TABLE t ALTER secret SET DEFAULT 'hush', ADD luck float8 DEFAULT random(); CREATE INDEX ON t (secret)");
    pipeline.sync();
    assertThat(target.query("TABLE t"))
        .isEqualTo(source.query("SELECT id, luck FROM t WHERE id = 1"));
    assertThat(home.filesHolding("hush")).isEmpty();
    source.run("ALTER TABLE t RENAME secret TO open", "UPDATE t SET open = 'hush'");
    assertThat(home.awaitExit("e1").failure()).contains("secret");
    assertThat(home.filesHolding("hush")).isEmpty();
  }

  @Test
  void theRecipeForStructureOnly() {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (0)");
    home.write("conf/e1.prm", Recipes.of("ddl", "e1"));
    home.write("conf/r1.prm", Recipes.of("ddl", "r1"));
    pipeline.setUp();
    source.run(
        "TRUNCATE t; INSERT INTO t VALUES (1); ALTER TABLE t ADD luck float8 DEFAULT random()",
        "CREATE TABLE done AS TABLE t");
    pipeline.startExtract();
    pipeline.startReplicat();
    home.awaitWhileRunning(
        "the last table", () -> !target.query("SELECT to_regclass('done')").isEmpty());
    assertThat(Structure.of(target, "public")).isEqualTo(Structure.of(source, "public"));
    assertThat(target.query("TABLE t UNION ALL TABLE done")).isEmpty();
  }
}
