package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Runner;
import java.io.IOException;
import java.nio.file.Files;
import org.junit.jupiter.api.Test;

@GroupsRunAs(Runner.THREADS)
class PublicationsIT extends PipelineTestBase {
  private void name(String publications, String tables) {
    pipeline.extractParameters(
        "TRANLOGOPTIONS STREAMINGOPTIONS (publication_names=\"" + publications + "\";)\n" + tables);
  }

  @Test
  void severalOfTheDbasPublicationsAreReadAndNeverAltered() {
    pipeline.both(
        "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY); CREATE TABLE outside (id int PRIMARY KEY)");
    source.run(
        "CREATE PUBLICATION \"It's A\" FOR TABLE a; CREATE PUBLICATION pub_b FOR TABLE b, marker.beat");
    name("It's A, PUB_B", "TABLE public.*;\nTABLE nowhere.*;");
    pipeline.setUp();
    source.run("INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)");
    pipeline.assertSameAfterSync();
    assertThat(source.query("SELECT count(*) FROM pg_publication_rel")).isEqualTo("3");
    assertThat(pipeline.shell("INFO e1"))
        .contains("Warning", "public.outside", "nowhere.* matches no table");

    source.run("ALTER PUBLICATION pub_b DROP TABLE marker.beat");
    assertThat(home.awaitExit("e1").failure())
        .contains(Code.TABLE_NOT_PUBLISHED.id(), "marker.beat", "ADD TABLE marker.beat;");
  }

  @Test
  void aMissingPublicationIsNamedWithItsNearMatches() {
    source.run("CREATE PUBLICATION pub_ogg FOR ALL TABLES");
    name("pub_og", "");
    assertThat(pipeline.refused("REGISTER EXTRACT e1"))
        .contains(
            "OGG-30584",
            "database " + source.name(),
            "127.0.0.1:" + source.server().port(),
            "Near matches: pub_ogg");
    name("pub_ogg;", "");
    assertThat(pipeline.refused("REGISTER EXTRACT e1"))
        .contains("OGG-30584", "semicolon belongs outside");
    assertThat(pipeline.sourceFootprint()).isEqualTo("0|1");
  }

  @Test
  void aPublicationThatIsYoungerThanTheChangesLosesNoneOfThem() {
    pipeline.setUp();
    source.run("INSERT INTO marker.beat VALUES (-1)", "CREATE PUBLICATION late FOR ALL TABLES");
    String before =
        source.query(
            "SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE database = current_database()");
    name("late", "");
    assertThat(pipeline.extractAbend()).contains("OGG-30584", "counts only from its creation");
    assertThat(
            source.query(
                "SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE database = current_database()"))
        .isEqualTo(before);
    pipeline.extractParameters("");
    pipeline.sync();
    assertThat(target.query("SELECT min(n) FROM marker.beat")).isEqualTo("-1");
  }

  @Test
  void whatCannotBeCapturedIsRefusedBeforeAnythingIsLeftOnTheSource() {
    source.run(
        "CREATE TABLE orphan (a int); INSERT INTO orphan VALUES (1); CREATE UNLOGGED TABLE marker.cache (id int PRIMARY KEY)");
    assertThat(pipeline.refused("REGISTER EXTRACT e1"))
        .contains(Code.NO_REPLICA_IDENTITY.id(), "ADD TRANDATA public.orphan");
    pipeline.extractParameters("TABLE public.orfan;");
    assertThat(pipeline.refused("REGISTER EXTRACT e1"))
        .contains(Code.TABLE_UNKNOWN.id(), "e1.prm, line 5", "Did you mean public.orphan?");
    pipeline.extractParameters("TABLE marker.cache;");
    assertThat(pipeline.refused("REGISTER EXTRACT e1")).contains("SET LOGGED");
    assertThat(pipeline.sourceFootprint()).isEqualTo("0|0");
    source.run("UPDATE orphan SET a = 2");
  }

  @Test
  @GroupsRunAs(Runner.PROCESSES)
  void newTablesJoinAndOneThatHadRowsWaitsForALoad() {
    pipeline.setUp();
    pipeline.sync();
    pipeline.both("CREATE TABLE empty (id int PRIMARY KEY); CREATE TABLE keyless (n int)");
    target.run("CREATE TABLE filled (id int PRIMARY KEY)");
    source.run("CREATE TABLE filled (id int PRIMARY KEY); INSERT INTO filled VALUES (1)");
    home.awaitMessage("r1", "public.filled needs a load");
    // Anybody can emit a message, and this one must not hold a table.
    source.run(
        "SELECT pg_logical_emit_message(true, 'pgtrail.needs_load.v1', 'guess ' || 'empty'::regclass::oid)");
    source.run(
        "INSERT INTO empty VALUES (1); INSERT INTO filled VALUES (2); UPDATE keyless SET n = 1");
    home.kill("r1");
    pipeline.sync();
    assertThat(target.query("SELECT (SELECT count(*) FROM empty), (SELECT count(*) FROM filled)"))
        .isEqualTo("1|0");
    home.awaitWhileRunning(
        "both warnings",
        () ->
            pipeline
                .shell("INFO *")
                .matches("(?s).*ADD TRANDATA public.keyless.*public.filled needs a load.*"));

    target.run("INSERT INTO filled VALUES (1), (2)");
    assertThat(pipeline.shell("ALTER REPLICAT r1, TABLE public.filled, LIVE"))
        .contains("public.filled is LIVE");
    source.run("INSERT INTO filled VALUES (3)");
    pipeline.assertSameAfterSync();
  }

  @Test
  void tablesJoinAtTheFirstStartAndLeaveWhenTableNoLongerTakesThem() throws IOException {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)");
    Files.delete(home.path("conf/e1.prm"));
    pipeline.setUp();
    pipeline.extractParameters("TABLE public.t;");
    pipeline.capture();
    source.run("INSERT INTO t VALUES (2)");
    pipeline.assertSameAfterSync();
    assertThat(home.stderr("e1")).contains(Code.TABLE_JOINED_LATE.id(), "public.t");

    home.stop("e1");
    pipeline.extractParameters("");
    pipeline.capture();
    home.awaitWhileRunning(
        "the table to leave",
        () ->
            source.query("SELECT prrelid::regclass FROM pg_publication_rel").equals("marker.beat"));
  }

  @Test
  void trandataNeverWeakensAnIdentityNorBreaksPublishedWrites() {
    source.run(
        """
        CREATE TABLE keyed (id int PRIMARY KEY); CREATE TABLE keyless (n int); CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE);
        CREATE TABLE whole (id int PRIMARY KEY); ALTER TABLE whole REPLICA IDENTITY FULL;
        CREATE TABLE indexed (id int NOT NULL UNIQUE); ALTER TABLE indexed REPLICA IDENTITY USING INDEX indexed_id_key;
        CREATE TABLE muted (id int PRIMARY KEY); ALTER TABLE muted REPLICA IDENTITY NOTHING
        """);
    String identities =
        "SELECT string_agg(relname || '=' || relreplident::text, ' ' ORDER BY relname) FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace";
    pipeline.setUp();
    assertThat(source.query(identities))
        .isEqualTo("deferred=f indexed=i keyed=d keyless=f muted=d whole=f");
    assertThat(
            pipeline.shell(
                "DBLOGIN USERIDALIAS src\nADD TRANDATA public.keyed ALLCOLS\nINFO TRANDATA public.keyed"))
        .contains(
            "Logging of supplemental log data is enabled for table public.keyed with REPLICA IDENTITY set to FULL");

    assertThat(pipeline.refused("DBLOGIN USERIDALIAS src\nDELETE TRANDATA public.*"))
        .contains("public.keyless is published", "public.deferred is published");
    assertThat(source.query(identities))
        .isEqualTo("deferred=f indexed=i keyed=d keyless=f muted=d whole=d");
  }
}
