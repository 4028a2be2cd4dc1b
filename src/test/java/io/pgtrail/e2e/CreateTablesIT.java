package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Scale;
import io.pgtrail.support.Structure;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@GroupsRunAs(Runner.THREADS)
class CreateTablesIT extends PipelineTestBase {
  private static final String SCHEMA =
      """
      CREATE EXTENSION citext SCHEMA marker;
      CREATE TYPE mood AS ENUM ('sad', 'it''s ok');
      CREATE TYPE pair AS (m mood[], n numeric(5, 2));
      CREATE TYPE span AS RANGE (subtype = float8);
      CREATE FUNCTION helper(n int) RETURNS int IMMUTABLE LANGUAGE sql RETURN n + 1;
      CREATE FUNCTION twice(n int) RETURNS int IMMUTABLE LANGUAGE sql RETURN 2 * helper(n);
      CREATE DOMAIN positive AS int DEFAULT 1 CHECK (twice(VALUE) > 0);
      CREATE SEQUENCE alone INCREMENT -2 MAXVALUE -1;
      CREATE TABLE "Odd ""name""?" (id int GENERATED ALWAYS AS IDENTITY (START 5) PRIMARY KEY, "a b" text COLLATE "POSIX" DEFAULT 'public.alone', email marker.citext UNIQUE) WITH (fillfactor = 80);
      COMMENT ON COLUMN "Odd ""name""?".email IS 'it''s here';
      CREATE TABLE item (id serial PRIMARY KEY, owner int REFERENCES "Odd ""name""?" DEFERRABLE, p pair, s span, q positive, d int GENERATED ALWAYS AS (twice(q)) STORED,
        n bigint DEFAULT nextval('alone'), CHECK (q < 100));
      CREATE INDEX item_partial ON item (twice(q) DESC) INCLUDE (n) WHERE q > 1;
      CREATE TABLE special (extra text, PRIMARY KEY (id)) INHERITS (item);
      CREATE TABLE event (id int, k int, item int REFERENCES item, PRIMARY KEY (id, k), CHECK (id > 0)) PARTITION BY LIST (k);
      CREATE INDEX ON event (item);
      CREATE TABLE event_1 PARTITION OF event FOR VALUES IN (1);
      CREATE TABLE event_rest PARTITION OF event DEFAULT PARTITION BY HASH (id);
      CREATE TABLE event_rest_0 (item int, k int NOT NULL, id int NOT NULL, CONSTRAINT event_id_check CHECK (id > 0));
      ALTER TABLE event_rest ATTACH PARTITION event_rest_0 FOR VALUES WITH (MODULUS 1, REMAINDER 0);
      CREATE VIEW items AS TABLE item;
      INSERT INTO "Odd ""name""?" (email) VALUES ('A@b');
      INSERT INTO item (owner, p, s, q) VALUES (5, ('{sad}', 1), '[1,2)', 3);
      INSERT INTO special (extra) VALUES ('x');
      INSERT INTO event VALUES (1, 1, 1), (2, 7, 1);
      """;

  @ParameterizedTest
  @ValueSource(strings = {"public", "shop"})
  void makesTheTablesAndAllThatTheyNeedUnderTheirMappedNames(String schema) {
    source.run(SCHEMA);
    pipeline.replicatParameters("MAP public.*, TARGET " + schema + ".*;");
    pipeline.setUp();
    assertThat(pipeline.shell("LOAD r1, CREATETABLES"))
        .contains(Code.LEFT_OUT.id(), "view " + schema + ".items");
    String values = "SELECT sequencename, last_value FROM pg_sequences ORDER BY 1";
    assertThat(target.query(values)).isEqualTo(source.query(values));
    source.run("DROP VIEW items");
    assertThat(Structure.of(target, schema)).isEqualTo(Structure.of(source, "public"));
    assertThat(
            target.query(
                "SELECT \"a b\", (SELECT count(*) > 0 FROM pg_stats WHERE tablename = 'item') FROM "
                    + schema
                    + ".\"Odd \"\"name\"\"?\""))
        .isEqualTo("public.alone|t");
    source.run("UPDATE event SET k = 1; UPDATE item SET q = 4");
    pipeline.sync();
    pipeline.shell("VERIFY r1");
  }

  @Test
  void aMappedTableGetsTheMappedColumnsAndAKeyThatFitsThem() {
    source.run(
        """
        CREATE TABLE people (id int PRIMARY KEY, name varchar(9) NOT NULL, email text UNIQUE);
        CREATE TABLE p (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (5); CREATE TABLE p2 PARTITION OF p DEFAULT;
        INSERT INTO people VALUES (1, 'a', 'x'); INSERT INTO p VALUES (1), (9)""");
    pipeline.extractParameters("TABLE public.*, COLSEXCEPT (email);");
    pipeline.replicatParameters(
        "MAP public.people, TARGET crm.persons, COLMAP (site = 'eu', nr = id, name = name);\nMAP public.p, TARGET crm.flat;");
    pipeline.setUp();
    assertThat(pipeline.shell("LOAD r1, CREATETABLES"))
        .contains("constraint people_email_key on public.people, which does not fit");
    source.run("UPDATE people SET id = 2; DELETE FROM p WHERE id = 1");
    pipeline.sync();
    assertThat(target.query("SELECT site, nr, name, id FROM crm.persons, crm.flat"))
        .isEqualTo("eu|2|a|9");
    assertThat(
            target.query(
                "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'crm.persons'::regclass AND contype = 'p'"))
        .isEqualTo("PRIMARY KEY (site, nr)");
  }

  @Test
  void manyTables() {
    int tables = Scale.of(2000, 300);
    source.run(
        "DO $$ BEGIN FOR i IN 1.."
            + tables
            + " LOOP EXECUTE format('CREATE TABLE t%1$s (id int PRIMARY KEY, n int); INSERT INTO t%1$s VALUES (%1$s)', i); COMMIT; END LOOP; END $$");
    pipeline.setUp();
    assertThat(pipeline.shell("LOAD r1, CREATETABLES"))
        .contains(
            String.format(Locale.ROOT, "Loaded %,d tables with %,d rows", tables + 1, tables));
    source.run("UPDATE t" + (tables - 1) + " SET n = 1");
    pipeline.assertSameAfterSync();
  }
}
