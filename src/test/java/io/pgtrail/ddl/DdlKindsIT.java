package io.pgtrail.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.postgres.Scripts;
import io.pgtrail.support.Database;
import io.pgtrail.support.DdlTestBase;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Server;
import io.pgtrail.support.Structure;
import io.pgtrail.support.VersionDifferences;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Every kind of object and setting, by live DDL and by CREATETABLES. */
@GroupsRunAs(Runner.THREADS)
class DdlKindsIT extends DdlTestBase {
  private static final Map<String, String> SCRIPTS =
      Scripts.sections(DdlKindsIT.class, "/ddl/kinds.sql");

  private static void play(Database database, String section) {
    database.run(SCRIPTS.get(section).split("\n"));
  }

  private static void assertSame(Pipeline link, String schema) {
    link.sync();
    VersionDifferences differences = VersionDifferences.of(link);
    assertThat(differences.removeFrom(Structure.inDetail(link.target, schema)))
        .containsExactlyElementsOf(
            differences.removeFrom(Structure.inDetail(link.source, "public")));
  }

  private static void follow(Pipeline link, String schema, String... sections) {
    link.source.run("CREATE TABLE seed (id int PRIMARY KEY)");
    link.target.run(
        "CREATE SCHEMA IF NOT EXISTS " + schema,
        "CREATE TABLE " + schema + ".seed (id int PRIMARY KEY)");
    setUp(link, schema);
    for (String section : sections) {
      play(link.source, section);
      assertSame(link, schema);
    }
  }

  private static void setUp(Pipeline link, String schema) {
    link.extractParameters("DDL INCLUDE MAPPED\nDDLOPTIONS ADDTRANDATA\nTABLE public.*;");
    link.replicatParameters("MAP public.*, TARGET " + schema + ".*;");
    link.setUp();
  }

  private static void load(Pipeline link, String created, String altered) {
    play(link.source, created);
    setUp(link, "public");
    link.shell("LOAD r1, CREATETABLES");
    // No table needs this operator.
    link.source.run(
        "DROP OPERATOR IF EXISTS ?# (NONE, int); CREATE OPERATOR ?# (FUNCTION = int4abs, RIGHTARG = int)");
    assertSame(link, "public");
    play(link.source, altered);
    assertSame(link, "public");
    link.assertSame();
  }

  @Test
  void aPartitionJoinsAParentWhoseChecksPrintDifferentlyOnceTheyAreParsedAgain() {
    pipeline.both(
        "CREATE TABLE p (id int PRIMARY KEY, kind varchar(9) CHECK (kind IN ('a', 'b')), CONSTRAINT sane CHECK (id BETWEEN 1 AND 9 AND id <> 5)) PARTITION BY LIST (id)",
        "CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); COMMENT ON CONSTRAINT sane ON p IS 'kept'; CREATE TABLE p3 (LIKE p INCLUDING ALL)");
    begin("");
    source.run(
        "CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2)",
        "ALTER TABLE p ATTACH PARTITION p3 FOR VALUES IN (3)",
        "INSERT INTO p VALUES (1, 'a'), (2, 'b'), (3, 'a')");
    pipeline.sync();
    String facts =
        "SELECT (SELECT count(*) FROM p), count(*), max(obj_description(oid)) FROM pg_constraint WHERE contype = 'c' AND convalidated AND conrelid IN (SELECT relid FROM pg_partition_tree('p'))";
    assertThat(target.query(facts)).isEqualTo("3|8|kept");
  }

  @Test
  void theyAreCreatedAlteredAndDropped() {
    follow(pipeline, "public", "created", "altered", "dropped");
    pipeline.assertSame();
  }

  @Test
  void mapMovesThemToAnotherSchema() {
    follow(pipeline, "copy", "created", "altered", "dropped");
  }

  @Test
  void createTablesBringsWhatTablesNeedAndOldRowsLoadAgain() {
    load(pipeline, "created", "altered");
    target.run("DELETE FROM old WHERE id > 100", "DELETE FROM t");
    pipeline.shell("VERIFY r1, TABLE public.t, REPAIR");
    pipeline.shell("LOAD r1, TABLE public.old*, REPLACE");
    assertSame(pipeline, "public");
    pipeline.assertSame();
  }

  @Test
  void theConstraintsOfVersion18() {
    try (Server server = Server.atLeast(18, "wal_level = logical")) {
      try (Pipeline link = link(server, server)) {
        follow(link, "public", "created18", "altered18");
        link.assertSame();
      }
      try (Pipeline link = link(server, server)) {
        load(link, "created18", "altered18");
      }
      // The usual server may be an older one, which must still get the rows.
      try (Pipeline link = link(server, Server.target())) {
        play(link.source, "created18");
        setUp(link, "public");
        link.shell("LOAD r1, CREATETABLES");
        play(link.source, "altered18");
        link.assertSameAfterSync();
      }
    }
  }

  private static Pipeline link(Server from, Server to) {
    Pipeline link = new Pipeline(from, to);
    link.home.runGroupsAs(Runner.THREADS);
    return link;
  }

  @Test
  void aForeignKeyToRewrittenPartitionsReturnsValidated() {
    begin(
        "CREATE TABLE m (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE m1 PARTITION OF m DEFAULT; INSERT INTO m VALUES (1)");
    source.run(
        "CREATE TABLE r (id int PRIMARY KEY CONSTRAINT key REFERENCES m); INSERT INTO r VALUES (1); ALTER TABLE m ADD luck float8 DEFAULT random()");
    pipeline.assertSameAfterSync();
    assertThat(target.query("SELECT convalidated FROM pg_constraint WHERE conname = 'key'"))
        .isEqualTo("t");
  }

  @Test
  void aSequenceFollowsTheRenamedTableThatOwnsIt() {
    source.run("CREATE TABLE t (id int PRIMARY KEY)");
    target.run("CREATE SCHEMA far; CREATE TABLE far.u (id int PRIMARY KEY)");
    pipeline.extractParameters("DDL INCLUDE MAPPED\nTABLE public.*;");
    pipeline.replicatParameters("MAP public.t, TARGET far.u;");
    pipeline.setUp();
    source.run(
        "CREATE SEQUENCE t_id_seq; ALTER SEQUENCE t_id_seq OWNED BY t.id",
        "ALTER TABLE t ALTER id SET DEFAULT nextval('t_id_seq')");
    pipeline.sync();
    assertThat(target.query("SELECT pg_get_serial_sequence('far.u', 'id')"))
        .isEqualTo("far.u_id_seq");
  }

  @Test
  void aRuleDoesNotActOnRowsTwice() {
    begin("CREATE TABLE log (n int); ALTER TABLE log REPLICA IDENTITY FULL");
    source.run(
        "CREATE RULE logs AS ON INSERT TO seed DO ALSO INSERT INTO log VALUES (new.id); INSERT INTO seed VALUES (1)",
        "ALTER TABLE seed ENABLE ALWAYS RULE logs; INSERT INTO seed VALUES (2)");
    pipeline.assertSameAfterSync();
    assertThat(target.query("SELECT ev_enabled FROM pg_rewrite WHERE rulename = 'logs'"))
        .isEqualTo("O");
  }

  @Test
  void aRefusedSettingStopsNothingAndAPublishedTableKeepsItsIdentity() {
    begin("CREATE TABLE t (id int PRIMARY KEY, v text); CREATE INDEX i ON t (v)");
    target.run(
        "CREATE PUBLICATION onward FOR TABLE t",
        "DROP INDEX i; CREATE INDEX i ON t (v) WHERE id > 0");
    source.run("ALTER TABLE t CLUSTER ON i, REPLICA IDENTITY FULL; INSERT INTO t VALUES (1)");
    pipeline.assertSameAfterSync();
    assertThat(target.query("SELECT relreplident FROM pg_class WHERE relname = 't'"))
        .isEqualTo("d");
    assertThat(pipeline.shell("VIEW DDL r1"))
        .contains(List.of("cannot cluster on partial index", "keeps its replica identity"));
  }
}
