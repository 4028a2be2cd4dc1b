package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Runner;
import org.junit.jupiter.api.Test;

@GroupsRunAs(Runner.THREADS)
class MappingIT extends PipelineTestBase {
  @Test
  void renamesExcludesAndMatchesColumnsByName() {
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY, a int, b varchar(5)); CREATE TABLE scratch_1 (id int); CREATE TABLE private (id int PRIMARY KEY)");
    target.run(
        "CREATE SCHEMA shop; CREATE TABLE shop.t (mine text DEFAULT 'kept', b text, id bigint PRIMARY KEY, a numeric); CREATE TABLE copy (LIKE shop.t)");
    pipeline.extractParameters("TABLE public.*;\nTABLEEXCLUDE public.scratch*");
    pipeline.replicatParameters(
        "MAP public.*, TARGET shop.*;\nMAP public.t, TARGET shop.t;\nMAP public.t, TARGET public.copy;\nMAPEXCLUDE public.private");
    pipeline.addExtract();
    pipeline.addReplicat();
    source.run(
        "INSERT INTO t VALUES (1, 2, 'x'); INSERT INTO scratch_1 VALUES (1); INSERT INTO private VALUES (1)",
        "UPDATE t SET a = 3; UPDATE scratch_1 SET id = 2");
    pipeline.sync();

    assertThat(target.query("TABLE shop.t")).isEqualTo("kept|x|1|3");
    assertThat(target.query("TABLE copy")).isEqualTo("|x|1|3");
    assertThat(home.read("dirdat/aa000000000")).contains("private").doesNotContain("scratch_1");
  }

  @Test
  void aPartitionedTableIsTakenByItsRootsNameEvenAfterAPartitionIsDropped() {
    source.run(
        """
        CREATE TABLE p (id int, k int, PRIMARY KEY (id, k)) PARTITION BY LIST (k);
        CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2); CREATE TABLE p3 PARTITION OF p DEFAULT
        """);
    target.run("CREATE TABLE flat (id int PRIMARY KEY, k int)");
    pipeline.extractParameters("TABLE public.p;");
    pipeline.replicatParameters("MAP public.p, TARGET public.flat;");
    pipeline.setUp();
    source.run(
        "INSERT INTO p SELECT g, g % 3 + 1 FROM generate_series(1, 90) g",
        "UPDATE p SET k = 2 WHERE k = 1 AND id > 45", "DROP TABLE p3");
    pipeline.sync();
    assertThat(target.query("SELECT k, count(*) FROM flat GROUP BY k ORDER BY k"))
        .isEqualTo("1|15\n2|45\n3|30");

    source.run("TRUNCATE p", "INSERT INTO p VALUES (1, 1), (2, 2)", "TRUNCATE p1");
    assertThat(pipeline.replicatAbend()).contains("public.p1 was truncated", "IGNORETRUNCATES");
    assertThat(target.query("SELECT count(*) FROM flat")).isEqualTo("2");
  }

  @Test
  void triggersAndCascadesDoNotRunAgainButThoseForReplicasSeeEachChangeInOrder() {
    pipeline.both(
        """
        CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE child (id int PRIMARY KEY, t int REFERENCES t ON DELETE CASCADE); CREATE TABLE audit (id int);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.audit VALUES (NEW.id); RETURN NEW; END';
        CREATE TRIGGER note AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION note()
        """);
    target.run(
        """
        CREATE TABLE marker.seen (turn serial, n int, children int);
        CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS
          'BEGIN INSERT INTO marker.seen (n, children) SELECT NEW.n, count(*) FROM public.child; RETURN NEW; END';
        CREATE TRIGGER see AFTER UPDATE ON t FOR EACH ROW EXECUTE FUNCTION see(); ALTER TABLE t ENABLE REPLICA TRIGGER see
        """);
    pipeline.setUp();
    source.run(
        "INSERT INTO t VALUES (1, 0), (2, 0)",
        "UPDATE t SET n = 1 WHERE id = 1",
        "INSERT INTO child SELECT g, 2 FROM generate_series(1, 50) g",
        "UPDATE t SET n = 2 WHERE id = 1",
        "DELETE FROM t WHERE id = 2",
        "UPDATE t SET n = 3",
        "BEGIN; TRUNCATE t, child; INSERT INTO t VALUES (2, 0); COMMIT");
    pipeline.assertSameAfterSync();
    assertThat(target.query("SELECT n, children FROM marker.seen ORDER BY turn"))
        .isEqualTo("1|0\n2|50\n3|0");
  }

  @Test
  void aTruncateSparesATableThatOthersFeedUnlessAskedFor() {
    source.run("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)");
    target.run(
        "CREATE TABLE spared (id int PRIMARY KEY); CREATE TABLE emptied (id int PRIMARY KEY); CREATE TABLE archive (id int)");
    pipeline.replicatParameters(
        """
        MAP public.a, TARGET public.spared;
        MAP public.b, TARGET public.spared;
        GETTRUNCATES
        MAP public.*, TARGET public.emptied;
        IGNORETRUNCATES
        MAP public.a, TARGET public.archive;
        """);
    pipeline.setUp();
    source.run("INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)", "TRUNCATE a");
    pipeline.sync();
    assertThat(
            target.query(
                "SELECT (SELECT count(*) FROM spared), (SELECT count(*) FROM emptied), (SELECT count(*) FROM archive)"))
        .isEqualTo("2|0|1");
    assertThat(home.stderr("r1")).contains(Code.TRUNCATE_PASSED_OVER.id(), "also fed by public.b");
  }

  @Test
  void rowsAreReadByTheDefinitionThatTheyWereWrittenUnder() {
    source.run("CREATE TABLE t (id int PRIMARY KEY, v text)");
    target.run("CREATE TABLE t (id int PRIMARY KEY, v text, w int)");
    pipeline.setUp();
    source.run(
        "INSERT INTO t SELECT g, 'old' FROM generate_series(1, 30) g",
        "ALTER TABLE t ADD w int",
        "UPDATE t SET w = id",
        "ALTER TABLE t DROP v",
        "INSERT INTO t VALUES (31, 31)");
    pipeline.sync();
    assertThat(target.query("SELECT count(v), sum(w) FROM t")).isEqualTo("30|496");
  }

  @Test
  void theFastPathIsTheDefaultAndAFewAwkwardRowsDoNotEndIt() {
    pipeline.both(
        "CREATE TABLE t (id int PRIMARY KEY, v text UNIQUE, n int); INSERT INTO t SELECT g, g, 0 FROM generate_series(1, 5000) g");
    pipeline.setUp();
    source.run(
        "UPDATE t SET n = 1 WHERE id < 2500",
        "UPDATE t SET v = 'aside' WHERE id = 1; UPDATE t SET v = '1' WHERE id = 2; UPDATE t SET v = '2' WHERE id = 1",
        "UPDATE t SET n = 1 WHERE id >= 2500");
    pipeline.assertSameAfterSync();
    assertThat(Integer.parseInt(target.query("SELECT count(DISTINCT cmin::text) FROM t")))
        .as("statements that wrote 5000 rows")
        .isLessThan(100);
  }

  @Test
  void groupTransOpsOneKeepsTheSourcesTransactions() {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY)");
    pipeline.replicatParameters("GROUPTRANSOPS 1\nMAP public.*, TARGET public.*;");
    pipeline.setUp();
    source.run(
        "INSERT INTO t VALUES (1), (2)", "INSERT INTO t VALUES (3)", "INSERT INTO t VALUES (4)");
    pipeline.sync();
    assertThat(
            target.query("SELECT string_agg(id::text, ',') FROM t GROUP BY xmin::text ORDER BY 1"))
        .isEqualTo("1,2\n3\n4");
  }
}
