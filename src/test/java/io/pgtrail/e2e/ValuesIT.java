package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Runner;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Values and table shapes, each on the fast path and on the ordered one. */
@GroupsRunAs(Runner.THREADS)
class ValuesIT extends PipelineTestBase {
  private void usePath(String path) {
    pipeline.replicatParameters(path + "\nMAP public.*, TARGET public.*;");
  }

  /** Lets Replicat meet these transactions as one backlog, so that they share a batch. */
  private void asBacklog(String... transactions) {
    if (home.isAlive("r1")) {
      home.stop("r1");
    }
    source.run(transactions);
    pipeline.assertSameAfterSync();
  }

  @ParameterizedTest
  @ValueSource(strings = {"BATCHSQL", "NOBATCHSQL"})
  @GroupsRunAs(Runner.PROCESSES)
  void everyValueArrivesAsItWasWhateverTheSettings(String path) {
    usePath(path);
    pipeline.both(
        """
        CREATE TYPE mood AS ENUM ('low', 'so "so"');
        CREATE TYPE pair AS (x int, note text);
        CREATE DOMAIN short AS varchar(4);
        CREATE TABLE keyed (id bigint PRIMARY KEY, n numeric, scaled numeric(8,3), f float8, r real, c char(4), bits bit(3), s text, b bytea,
          j json, jb jsonb, a text[], boxes box[], ts timestamp, tz timestamptz, tt timetz, i interval, m mood[], p pair, d short,
          span int4range, ip inet, words tsvector, cash money, k regclass, u uuid, one "char", ok bool, pt point);
        CREATE TABLE keyless (LIKE keyed)
        """);
    source.run(
        "ALTER DATABASE " + source.name() + " SET IntervalStyle = sql_standard",
        "ALTER DATABASE " + source.name() + " SET extra_float_digits = -5",
        "ALTER DATABASE " + source.name() + " SET DateStyle = German",
        "ALTER DATABASE " + source.name() + " SET bytea_output = escape");
    target.run(
        "ALTER DATABASE " + target.name() + " SET array_nulls = off",
        "ALTER DATABASE " + target.name() + " SET statement_timeout = '10min'");
    home.setEnvironment("TZ", "Asia/Kolkata");
    pipeline.setUp();
    asBacklog(
        """
        INSERT INTO keyed SELECT 9007199254740990 + g, 'NaN', 1.5, '-0', 0.1, 'a', B'101', E'\\t\\n\\r \\\\N \\\\. ü 🙂', '\\x005cff', '{"b": 1,  "b": 2}', 'null',
          '[0:1]={NULL,"NULL"}', '{(1,1),(0,0);(3,3),(2,2)}', '2025-03-30 02:30', '0044-03-15 BC', '24:00+02', '-1 day -2 hours', '{low,"so \\"so\\""}',
          ROW(NULL, NULL)::pair, 'abcd', 'empty', '10.0.0.1', 'a:1', -12.34, 'keyed', gen_random_uuid(), 'x', true, '(1,2)' FROM generate_series(1, 20) g;
        INSERT INTO keyed (id, n, f, s, b, tz) SELECT g, 1e400, pi() / g, '', '', 'infinity' FROM generate_series(1, 20) g;
        INSERT INTO keyless TABLE keyed
        """);
    asBacklog(
        "UPDATE keyed SET d = 'z'",
        "UPDATE keyless SET d = 'z'",
        "DELETE FROM keyless WHERE id % 2 = 0");
    if (path.equals("BATCHSQL")) {
      pipeline.shell("LOAD r1, TABLE public.*, REPLACE\nVERIFY r1");
      pipeline.assertSame();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"BATCHSQL", "NOBATCHSQL"})
  void awkwardKeysAndUnchangedLargeValuesSurvive(String path) {
    usePath(path);
    pipeline.both(
        """
        CREATE TYPE mood AS ENUM ('a', 'b', 'c', 'd'); CREATE DOMAIN feeling AS mood;
        CREATE TABLE toasted (id text PRIMARY KEY, big text, n int);
        ALTER TABLE toasted ALTER id SET STORAGE EXTERNAL, ALTER big SET STORAGE EXTERNAL;
        CREATE TABLE whole (LIKE toasted INCLUDING ALL); ALTER TABLE whole REPLICA IDENTITY FULL;
        CREATE TABLE made (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, seq int GENERATED ALWAYS AS IDENTITY, big text, n int,
          twice int GENERATED ALWAYS AS (n * 2) STORED);
        ALTER TABLE made ALTER big SET STORAGE EXTERNAL;
        CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE, n numeric);
        CREATE TABLE by_index (a feeling NOT NULL, b numeric NOT NULL, n int); CREATE UNIQUE INDEX by_ab ON by_index (b, a) INCLUDE (n);
        ALTER TABLE by_index REPLICA IDENTITY USING INDEX by_ab;
        CREATE TABLE "Odd ""name"" ?;" ("select" int PRIMARY KEY, "? {fn}" text);
        CREATE TABLE nothing ()
        """);
    pipeline.setUp();
    asBacklog(
        "INSERT INTO toasted SELECT g || repeat('k', 2200), repeat('x', 9000), 0 FROM generate_series(1, 30) g",
        "INSERT INTO whole TABLE toasted",
        "INSERT INTO made (big, n) SELECT big, 1 FROM toasted",
        "INSERT INTO deferred SELECT g, 1.0 FROM generate_series(1, 30) g",
        "INSERT INTO by_index SELECT 'a', g, 0 FROM generate_series(1, 30) g",
        "INSERT INTO \"Odd \"\"name\"\" ?;\" SELECT g, '?' FROM generate_series(1, 30) g",
        "INSERT INTO nothing SELECT FROM generate_series(1, 30)");
    asBacklog(
        "UPDATE toasted SET n = 1",
        "UPDATE toasted SET big = 'small' WHERE id < '2'",
        "UPDATE toasted SET id = left(id, 3) WHERE id > '5'",
        "UPDATE whole SET n = 1",
        "UPDATE whole SET id = left(id, 3) WHERE id > '5'",
        "UPDATE made SET n = 2",
        "UPDATE made SET id = DEFAULT WHERE id = 7",
        "UPDATE made SET seq = DEFAULT WHERE id = 8",
        "UPDATE deferred SET id = id + 1",
        "UPDATE by_index SET b = b * 1.00, n = 1",
        "UPDATE by_index SET a = 'b' WHERE b > 20",
        "UPDATE \"Odd \"\"name\"\" ?;\" SET \"? {fn}\" = '''); DROP TABLE made; --'",
        "DELETE FROM nothing WHERE ctid = '(0,1)'");
  }

  @Test
  void partitionsAndInheritingTablesAreEachTheirOwn() {
    pipeline.both(
        """
        CREATE TABLE p (id int, k int, PRIMARY KEY (id, k)) PARTITION BY LIST (k);
        CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2);
        CREATE TABLE parent (id int PRIMARY KEY, v text); CREATE TABLE child (PRIMARY KEY (id)) INHERITS (parent)
        """);
    pipeline.setUp();
    asBacklog(
        "INSERT INTO p SELECT g, 1 FROM generate_series(1, 40) g",
        "INSERT INTO parent SELECT g FROM generate_series(1, 40) g",
        "INSERT INTO child TABLE parent");
    asBacklog(
        "UPDATE p SET k = 2 WHERE id > 9",
        "TRUNCATE p1",
        "UPDATE ONLY parent SET v = 'x'",
        "DELETE FROM ONLY parent WHERE id < 9");
    asBacklog("TRUNCATE ONLY parent");
  }

  @Test
  void onlyWhatCommittedArrives() {
    pipeline.both("CREATE TABLE log (n int)");
    source.run("ALTER DATABASE " + source.name() + " SET logical_decoding_work_mem = '64kB'");
    pipeline.setUp();
    asBacklog(
        "BEGIN; INSERT INTO log VALUES (1); SAVEPOINT s; INSERT INTO log SELECT generate_series(1, 9000); ROLLBACK TO s; COMMIT",
        "BEGIN; INSERT INTO log VALUES (2); PREPARE TRANSACTION 'kept'",
        "COMMIT PREPARED 'kept'",
        "BEGIN; INSERT INTO log VALUES (3); PREPARE TRANSACTION 'undone'",
        "ROLLBACK PREPARED 'undone'");
    assertThat(target.query("SELECT n FROM log ORDER BY n")).isEqualTo("1\n2");
  }
}
