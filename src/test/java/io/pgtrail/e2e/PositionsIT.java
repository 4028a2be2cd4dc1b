package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import io.pgtrail.trail.Trail;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class PositionsIT extends PipelineTestBase {
  @BeforeEach
  void setUp() {
    pipeline.both("CREATE TABLE log (n int)");
    pipeline.setUp();
  }

  private String logged() {
    return target.query("SELECT string_agg(n::text, ' ') FROM log");
  }

  private String logdump(String... arguments) {
    return Ran.of(
            home.command(
                Stream.concat(Stream.of("logdump"), Stream.of(arguments)).toArray(String[]::new)),
            "")
        .orFail();
  }

  private static List<String> all(String pattern, String text) {
    return Pattern.compile(pattern).matcher(text).results().map(found -> found.group(1)).toList();
  }

  @Test
  void aReplicatGoesWhereLogdumpSaysAndOnlyBetweenTransactions() {
    source.run(
        "INSERT INTO log VALUES (1)",
        "INSERT INTO log VALUES (2)",
        "INSERT INTO log VALUES (3)",
        "INSERT INTO log VALUES (4)");
    pipeline.capture();
    String inserts = logdump("--table", "public.l*", "--detail", "dirdat/aa");
    assertThat(inserts).contains("after  n = '4'");
    List<String> lsns = all("LSN (\\S+)", inserts);
    List<String> rbas = all("RBA (\\d+)", inserts);
    assertThat(
            logdump(
                "--count",
                "--start-lsn",
                lsns.get(1),
                "--end-lsn",
                lsns.get(2),
                "dirdat/aa000000000"))
        .containsPattern("INSERT +2\n");

    pipeline.shell("START r1, AFTERCSN " + lsns.get(1));
    pipeline.awaitMarker();
    assertThat(logged()).isEqualTo("3 4");
    assertThat(pipeline.refused("ALTER r1, EXTSEQNO 0, EXTRBA 0"))
        .contains(Code.GROUP_RUNNING.id());
    assertThat(pipeline.refused("STOP r1\nALTER r1, EXTSEQNO 0, EXTRBA " + rbas.get(2)))
        .contains("only ever applied whole", "The next place");

    String browsed =
        Ran.of(
                home.command("logdump"),
                "open dirdat/aa000000000\nghdr on\npos "
                    + rbas.get(2)
                    + "\nsfet\ndetail data\nfilter rectype insert\ncount\nn")
            .orFail();
    assertThat(browsed).contains("has 2 records", "n = '4'");
    assertThat(
            pipeline.shell(
                "ALTER REPLICAT r1, " + all("begins at (.*)", browsed).get(0) + "\nINFO r1"))
        .contains("REPLICAT altered.", "Will Begin");
    target.run("TRUNCATE marker.beat");
    pipeline.shell("START r1");
    pipeline.awaitMarker();
    pipeline.shell("RESTART r1");
    pipeline.awaitMarker();
    assertThat(logged()).as("the order is obeyed once").isEqualTo("3 4 4");

    target.run("TRUNCATE log, marker.beat");
    pipeline.shell("STOP r1\nALTER r1, EXTSEQNO 0\nSTART r1 ATCSN " + lsns.get(1));
    pipeline.awaitMarker();
    assertThat(logged()).isEqualTo("2 3 4");
  }

  @Test
  void skipTransactionPutsExactlyOneInTheDiscardFile() {
    target.run("ALTER TABLE log ADD CHECK (n <> 2)");
    source.run(
        "INSERT INTO log VALUES (1)",
        "INSERT INTO log VALUES (20), (2)",
        "INSERT INTO log VALUES (3)");
    assertThat(pipeline.replicatAbend()).contains(Code.ROW_REFUSED.id());
    pipeline.shell("START REPLICAT r1, SKIPTRANSACTION");
    pipeline.awaitMarker();
    assertThat(logged()).isEqualTo("1 3");
    assertThat(home.read("dirrpt/R1.dsc").lines())
        .hasSize(2)
        .first()
        .asString()
        .contains("\"after\":{\"n\":\"20\"}", "SKIPTRANSACTION");
    assertThat(pipeline.shell("STATS r1, TOTALSONLY public.*, TOTAL"))
        .containsPattern("Total inserts +1.00")
        .containsPattern("Total discards +2.00");

    assertThat(pipeline.refused("RESTART r1 SKIPTRANSACTION")).contains("no transaction to skip");
    source.run("INSERT INTO log VALUES (4)");
    pipeline.sync();
    assertThat(logged()).isEqualTo("1 3 4");
  }

  @Test
  void anExtractOnlyGoesForwardAndRollsItsTrailWhenAsked() throws IOException {
    source.run("INSERT INTO log VALUES (1)");
    pipeline.sync();
    home.stop("e1");
    source.run("INSERT INTO log VALUES (2)");
    assertThat(pipeline.refused("ALTER EXTRACT e1, BEGIN 2020-01-01"))
        .contains("can only go forward");
    pipeline.shell("ALTER EXTRACT e1, TRANLOG, BEGIN NOW\nALTER e1, ETROLLOVER");
    source.run("INSERT INTO log VALUES (3)");
    pipeline.sync();
    assertThat(logged()).isEqualTo("1 3");
    Trail trail = home.home().trail("dirdat/aa");
    home.awaitWhileRunning("a new file", () -> trail.sequences().size() == 2);
    pipeline.shell("SEND EXTRACT e1, ROLLOVER");
    home.awaitWhileRunning("another", () -> trail.sequences().size() == 3);
    assertThat(logdump("--verify", "dirdat/aa")).contains("aa000000001: ", "all checksums match");

    byte[] bytes = Files.readAllBytes(trail.file(0));
    bytes[bytes.length / 2] ^= 1;
    Files.write(trail.file(0), bytes);
    assertThat(Ran.of(home.command("logdump", "--verify", "dirdat/aa"), "").failure())
        .contains("aa000000000 is damaged at RBA");
  }
}
