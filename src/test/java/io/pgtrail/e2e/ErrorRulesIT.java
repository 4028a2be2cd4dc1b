package io.pgtrail.e2e;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Runner;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@GroupsRunAs(Runner.THREADS)
class ErrorRulesIT extends PipelineTestBase {
  private void begin(String parameters) {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY, v text)");
    target.run(
        "ALTER TABLE t ADD CHECK (v NOT LIKE 'bad%'); CREATE TABLE failed (id int, v text CHECK (v <> 'bad twice'), op text, state text)");
    pipeline.replicatParameters(parameters);
    pipeline.setUp();
  }

  private String rows() {
    pipeline.sync();
    return target.query("SELECT string_agg(id || v, ' ' ORDER BY id) FROM t");
  }

  @Test
  void oneBadRowAmongManyIsDiscardedOnceAndOnlyTheDiscardFileHasItsValues() throws IOException {
    begin("REPERROR (DEFAULT, DISCARD)\nREPERROR 1403, IGNORE\nMAP public.t, TARGET public.t;");
    source.run(
        "INSERT INTO t SELECT g, CASE g WHEN 77777 THEN 'bad canary' ELSE 'ok' END FROM generate_series(1, 200000) g",
        "UPDATE t SET v = 'mended' WHERE id = 77777",
        "UPDATE t SET v = 'bad' WHERE id < 3; UPDATE t SET v = 'again' WHERE id < 40");
    pipeline.sync();
    assertThat(target.query("SELECT count(*), count(*) FILTER (WHERE v = 'again') FROM t"))
        .isEqualTo("199999|39");
    assertThat(home.read("dirrpt/R1.dsc").lines()).hasSize(3);
    assertThat(home.filesHolding("canary"))
        .filteredOn(file -> !file.startsWith(home.path("dirdat")))
        .containsExactly(home.path("dirrpt/R1.dsc"));
    assertThat(pipeline.shell("STATS r1, TOTAL, TABLE public.t"))
        .containsPattern("inserts +199999\\.")
        .containsPattern("discards +3\\.")
        .containsPattern("ignores +1\\.");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      EXCEPTION      | 1a 4d | 2 INSERT 23514           | 1
      TRANSEXCEPTION | 4d    | 1 INSERT 23514,2 INSERT 23514 | 1
      TRANSDISCARD   | 4d    |                          | 3
      """)
  void aRowOrItsWholeTransactionIsSetAside(
      String action, String applied, String exceptions, int discards) {
    begin(
        """
        REPERROR (DEFAULT2, DISCARD)
        MAP public.t, TARGET public.t, REPERROR (2290, %s);
        MAP public.t, TARGET public.failed, EXCEPTIONSONLY, INSERTALLRECORDS,
          COLMAP (USEDEFAULTS, op = @GETENV ('LASTERR', 'OPTYPE'), state = @GETENV ('LASTERR', 'DBERRNUM'));"""
            .formatted(action));
    source.run(
        "INSERT INTO t VALUES (4, 'd')",
        "INSERT INTO t VALUES (1, 'a'), (2, 'bad'), (3, 'bad twice')");
    assertThat(rows()).isEqualTo(applied);
    assertThat(
            target.query(
                "SELECT string_agg(concat_ws(' ', id, op, state), ',' ORDER BY id) FROM failed"))
        .isEqualTo(requireNonNullElse(exceptions, ""));
    assertThat(home.read("dirrpt/R1.dsc").lines()).hasSize(discards);
  }

  @Test
  void retryingGoesOnOnceTheTargetIsMendedAndGivesUpInTheEnd() {
    begin(
        "REPERROR (23505, RETRYOP, MAXRETRIES 100000, DELAYCSECS 5)\nREPERROR (23514, TRANSABORT, MAXRETRIES 2, DELAYSECS 0)\nMAP public.t, TARGET public.t;");
    target.run("INSERT INTO t VALUES (1, 'in the way')");
    source.run("INSERT INTO t VALUES (1, 'a')");
    pipeline.capture();
    pipeline.startReplicat();
    home.awaitMessage("r1", "try again (2 of");
    target.run("DELETE FROM t");
    assertThat(rows()).isEqualTo("1a");
    source.run("INSERT INTO t VALUES (2, 'bad')");
    assertThat(home.awaitExit("r1").failure()).contains("(2 of 2)", Code.ROW_REFUSED.id());
  }

  @Test
  void collisionsAreHandledWhileSendSaysSo() {
    begin("MAP public.t, TARGET public.t;");
    source.run("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')");
    pipeline.sync();
    target.run("DELETE FROM t WHERE id > 1; INSERT INTO t VALUES (4, 'old'), (5, 'old')");
    pipeline.shell("SEND REPLICAT r1, HANDLECOLLISIONS public.t");
    source.run(
        "UPDATE t SET id = 4 WHERE id = 1; UPDATE t SET id = 5 WHERE id = 2; UPDATE t SET v = 'x' WHERE id = 3");
    assertThat(rows()).isEqualTo("4a 5b");
    pipeline.shell("SEND r1, NOHANDLECOLLISIONS");
    source.run("DELETE FROM t WHERE id = 3");
    assertThat(home.awaitExit("r1").failure()).contains(Code.ROW_MISSING.id());
  }

  @Test
  void missingUpdatesAreInsertedAndARaisedErrorFollowsItsRule() {
    begin(
        "MAP public.t, TARGET public.t, INSERTMISSINGUPDATES, FILTER (ON INSERT, id < 9, RAISEERROR 20001), REPERROR (20001, DISCARD);");
    source.run("INSERT INTO t VALUES (9, 'a'), (10, 'a'); UPDATE t SET v = 'b' WHERE id = 9");
    assertThat(rows()).isEqualTo("9b");
    assertThat(home.read("dirrpt/R1.dsc").lines()).hasSize(2);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      COLMAP (id = id, v = vv)          | public.t has no column vv
      COLMAP (id = id, vv = v)          | target table public.t has no column vv
      COLMAP (id = @DATENOW ())         | that column of public.t is integer
      COLMAP (id = 'one')               | a number is needed
      WHERE (v > 1)                     | is text
      """)
  void aWrongClauseIsRefusedBeforeAnyRowMoves(String clause, String reason) {
    begin("MAP public.t, TARGET public.t,\n  " + clause + ";");
    source.run("INSERT INTO marker.beat VALUES (1)");
    assertThat(pipeline.replicatAbend()).contains("conf/r1.prm, line 5", reason);
    assertThat(target.query("TABLE marker.beat")).isEmpty();
  }

  @Test
  void aFilterOrKeyThatTheIdentityDoesNotCarryFailsTheCheckAndThenTheFirstRowThatItAffects() {
    begin("MAP public.t, TARGET public.t, WHERE (v = 'eu');");
    assertThat(pipeline.refused("CHECK r1")).contains("needs the column v", "ALLCOLS");
    source.run("INSERT INTO t VALUES (1, 'eu')", "DELETE FROM t");
    assertThat(pipeline.replicatAbend()).contains(Code.OLD_VALUE_NEEDED.id(), "needs the column v");
    assertThat(target.query("SELECT id FROM t")).isEqualTo("1");
    pipeline.replicatParameters(
        "MAP public.t, TARGET public.t, COLMAP (id = @STRLEN (v), v = 'same');");
    assertThat(pipeline.replicatAbend()).contains("cannot be found by what the replica identity");
    pipeline.extractParameters("TABLE public.t, WHERE (v = 'eu');");
    assertThat(pipeline.refused("CHECK e1")).contains("needs the column v");
  }
}
