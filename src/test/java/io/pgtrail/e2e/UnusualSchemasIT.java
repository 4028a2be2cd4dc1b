package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pgtrail.support.Database;
import io.pgtrail.support.DdlTestBase;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Server;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Schemas that PostgreSQL allows, and that break a natural assumption about names or keys. */
@GroupsRunAs(Runner.THREADS)
class UnusualSchemasIT extends DdlTestBase {
  private static final String VERIFY = "VERIFY REPLICAT r1";

  /** Each would win over pg_catalog's in a statement of ours that did not qualify its names. */
  private static final String DECOYS =
      """
      CREATE FUNCTION unnest(text[]) RETURNS SETOF text LANGUAGE sql AS 'SELECT (1 / 0)::text';
      CREATE FUNCTION convert_from(bytea, text) RETURNS text LANGUAGE sql AS 'SELECT (1 / 0)::text'
      """;

  private static final String LABELS =
      """
      CREATE TABLE zone (code text PRIMARY KEY); INSERT INTO zone VALUES ('n');
      CREATE FUNCTION is_zone(text) RETURNS boolean LANGUAGE sql STABLE AS 'SELECT EXISTS (SELECT FROM zone WHERE code = $1)';
      CREATE FUNCTION squeeze(text) RETURNS text LANGUAGE sql IMMUTABLE AS $$SELECT replace($1, ' ', '')$$;
      CREATE FUNCTION is_filled(text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$BEGIN RETURN squeeze($1) <> ''; END$$;
      CREATE DOMAIN filled AS text CHECK (is_filled(VALUE));
      CREATE TABLE label (id int PRIMARY KEY, v text, code text DEFAULT 'n' CHECK (is_zone(code)));
      CREATE TABLE note (v filled); ALTER TABLE note REPLICA IDENTITY FULL;
      """;

  /** From version 17 on, the server itself builds an index without a search_path. */
  private static final String INDEX =
      "CREATE FUNCTION tight(text) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT squeeze($1)'; CREATE INDEX ON label (tight(v))";

  private static String rows(int first, int last) {
    return "INSERT INTO label SELECT g, 'a ' || g FROM generate_series(%d, %d) g; INSERT INTO note SELECT v FROM label WHERE id >= %1$d"
        .formatted(first, last);
  }

  @ParameterizedTest
  @ValueSource(strings = {"CREATETABLES", "CREATETABLES ALL"})
  void functionsFindWhatTheyNameWithoutASchema(String creating) {
    assumeTrue(!creating.endsWith("ALL") || Server.hasClientPrograms(), "pg_dump is not installed");
    boolean hasIndex = Math.max(source.server().version(), target.server().version()) < 17;
    source.run(LABELS + rows(1, 10), hasIndex ? INDEX : "");
    target.run(DECOYS);
    begin("");
    pipeline.capture();
    pipeline.shell("LOAD REPLICAT r1, " + creating);
    source.run(
        rows(11, 11),
        rows(12, 20),
        rows(21, 1000),
        "UPDATE label SET v = 'b ' || id WHERE id < 9; UPDATE note SET v = 'b' WHERE v < 'a 2'; DELETE FROM label WHERE id = 9",
        "ALTER TABLE label ADD CHECK (is_filled(v)); ALTER TABLE label ADD luck float8 DEFAULT random()");
    pipeline.assertSameAfterSync();
    target.run("UPDATE label SET v = 'wrong' WHERE id = 1");
    pipeline.shell(VERIFY + ", REPAIR");
    pipeline.assertSame();
    source.run("TRUNCATE label, note", rows(1, 5));
    pipeline.assertSameAfterSync();
    String parts =
        "SELECT (SELECT count(*) FROM pg_index WHERE indrelid = c.oid), relchecks FROM pg_class c WHERE relname = 'label'";
    assertThat(target.query(parts)).isEqualTo(source.query(parts));
  }

  @Test
  void createTablesBringsTheExtensionsThatOnlyABodyNames() {
    source.run(
        """
        CREATE EXTENSION unaccent; CREATE EXTENSION ltree; CREATE EXTENSION citext;
        CREATE FUNCTION plain(text) RETURNS text LANGUAGE sql IMMUTABLE
          AS $$SELECT replace(public.unaccent('public.unaccent', $1), 'x', 'y')::public.ltree::text$$;
        CREATE TABLE town (id int PRIMARY KEY, name text); CREATE INDEX ON town (plain(name)); INSERT INTO town VALUES (1, 'a')
        """);
    pipeline.setUp();
    pipeline.shell("LOAD REPLICAT r1, CREATETABLES");
    assertThat(target.query("SELECT extname FROM pg_extension ORDER BY 1"))
        .isEqualTo("ltree\nplpgsql\nunaccent");
  }

  @Test
  void rowsOfHashPartitionsGoWhereTheTargetHashesThem() {
    target.run("CREATE TYPE shift AS ENUM ('a', 'b', 'c'); DROP TYPE shift");
    String rows =
        "INSERT INTO %s SELECT g, k FROM generate_series(%d, %d) g, unnest(enum_range(NULL::kind)) k";
    String table =
        """
        CREATE TABLE %1$s (id int, k kind, PRIMARY KEY (id, k)) PARTITION BY HASH (k);
        CREATE TABLE %1$s0 PARTITION OF %1$s FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE %1$s1 PARTITION OF %1$s FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        """;
    source.run(
        "CREATE TYPE kind AS ENUM ('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j', 'k', 'l', 'm', 'n', 'o', 'p')",
        table.formatted("t") + rows.formatted("t", 1, 3));
    begin("");
    pipeline.capture();
    pipeline.shell("LOAD REPLICAT r1, CREATETABLES");
    source.run(
        "UPDATE t SET id = 4 WHERE id = 1; DELETE FROM t WHERE id = 2",
        table.formatted("u") + rows.formatted("u", 1, 2),
        "ALTER TABLE t ADD luck float8 DEFAULT random()",
        "TRUNCATE u; " + rows.formatted("u", 5, 6));
    String all = "SELECT t::text FROM t UNION ALL SELECT u::text FROM u ORDER BY 1";
    pipeline.sync();
    assertThat(target.query(all)).isEqualTo(source.query(all));
    target.run("DELETE FROM t WHERE k < 'd'");
    pipeline.shell(VERIFY + ", REPAIR\n" + VERIFY);
    assertThat(target.query(all)).isEqualTo(source.query(all));

    source.run("DROP TABLE u1", "TRUNCATE t0");
    assertThat(home.awaitExit("r1").failure())
        .contains("cannot be told from the others in public.t");
    assertThat(target.query("SELECT count(*) FROM t")).isEqualTo("32");
  }

  @Test
  void aLongMappedNameIsTruncatedAsTheServerDoesButNeverShared() {
    String name = "x".repeat(55) + "ää";
    source.run(
        "CREATE TABLE %1$s_a (id int PRIMARY KEY); INSERT INTO %1$s_a VALUES (1)".formatted(name));
    pipeline.extractParameters("DDL\nTABLE public.*;");
    pipeline.replicatParameters("MAP public.*, TARGET public.copy_*;");
    pipeline.setUp();
    pipeline.capture();
    pipeline.shell("LOAD REPLICAT r1, CREATETABLES");
    source.run("INSERT INTO " + name + "_a VALUES (2)");
    pipeline.sync();
    source.run(
        "CREATE TABLE %1$s_b (id int PRIMARY KEY); INSERT INTO %1$s_b VALUES (3)".formatted(name));
    assertThat(home.awaitExit("r1").failure()).contains("63 bytes");
    assertThat(pipeline.refused(VERIFY)).contains("63 bytes");
    assertThat(target.query("TABLE copy_" + name + "_a")).isEqualTo("1\n2");
  }

  @Test
  void aWholeSchemaHasTheObjectsThatAreNamedLikeEntriesOfADump() {
    assumeTrue(Server.hasClientPrograms(), "pg_dump is not installed");

    source.run(
        "CREATE TABLE \"BLOBS\" (id int PRIMARY KEY, ref text); CREATE INDEX \"LARGE OBJECT 1\" ON \"BLOBS\" (ref); SELECT lo_create(0)");
    pipeline.setUp();
    pipeline.shell("LOAD REPLICAT r1, CREATETABLES ALL");
    assertSameStructureAndRows();
  }

  @Test
  void aTemporalKeyFindsRowsAndARowFilterMayHaveAQuestionMark() {
    try (Server server = Server.atLeast(18, "wal_level = logical");
        Pipeline newer = new Pipeline(server, server)) {
      newer.home.runGroupsAs(Runner.THREADS);
      newer.both(
          """
          CREATE EXTENSION btree_gist;
          CREATE TABLE price (id int, valid daterange, amount int, PRIMARY KEY (id, valid WITHOUT OVERLAPS));
          INSERT INTO price SELECT g, '[2020-01-01,2021-01-01)', 1 FROM generate_series(1, 9) g;
          CREATE TABLE doc (id int PRIMARY KEY, body jsonb); ALTER TABLE doc REPLICA IDENTITY FULL
          """);
      Database from = newer.source;
      from.run("CREATE PUBLICATION pub FOR TABLE marker.beat, price, doc WHERE (body ? 'eu')");
      newer.extractParameters(
          "TRANLOGOPTIONS STREAMINGOPTIONS (publication_names=\"pub\";)\nTABLE public.*;");
      newer.setUp();
      from.run(
          "INSERT INTO doc VALUES (1, '{\"eu\": 1}')",
          """
          UPDATE price SET valid = '[2020-01-01,2020-06-01)';
          INSERT INTO price SELECT id, '[2020-06-01,2021-01-01)', 2 FROM price;
          UPDATE price SET amount = 3 WHERE amount = 1; DELETE FROM price WHERE id = 2
          """);
      newer.assertSameAfterSync();
      newer.shell(VERIFY);
      assertThat(newer.home.read("dirrpt/R1.rpt")).contains("by the key (id, valid)");
    }
  }
}
