package io.pgtrail.target.event;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.runtime.home.Home;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Recipes;
import io.pgtrail.support.Scale;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Writer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The targets that write lines: files and standard output. */
class LinesIT extends PipelineTestBase {
  private void setUp(String parameters) {
    home.write("conf/r1.prm", parameters);
    pipeline.addExtract();
    pipeline.shell("ADD REPLICAT r1, EXTTRAIL dirdat/aa");
  }

  private List<Path> files() {
    return Scratch.unchecked(() -> Home.list(home.path("dirout"))).stream()
        .filter(file -> file.toString().contains(".jsonl"))
        .toList();
  }

  @Test
  @Tag(Scale.LONG)
  void filesRollAndHaveEachChangeOnceAcrossKillsThoughFinishedOnesAreTakenAway()
      throws IOException {
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT g, 0 FROM generate_series(1, 4000) g");
    setUp("TARGETFILE dirout/t, MEGABYTES 1, SECONDS 1\nMAP public.*, TARGET public.*;");
    pipeline.capture();
    StringBuilder taken = new StringBuilder();
    try (Writer writer = Events.counting(source)) {
      writer.awaitMore(20);
      pipeline.shell("LOAD r1\nLOAD r1, TABLE public.t");
      for (int kills = 0; kills < 4; kills++) {
        pipeline.startReplicat();
        Events.awaitChanges(home);
        home.kill("r1");
        for (Path file : files()) {
          if (file.toString().endsWith(".open")) {
            Files.writeString(
                file, "{\"half of a line that was never committed", StandardOpenOption.APPEND);
          } else {
            taken.append(Files.readString(file));
            Files.delete(file);
          }
        }
      }
    }
    source.run("INSERT INTO t VALUES (-1, 0)");
    pipeline.startReplicat();
    home.awaitWhileRunning(
        "the last file to be finished",
        () ->
            files().stream()
                .anyMatch(
                    file ->
                        file.toString().endsWith(".jsonl")
                            && home.read(file.toString()).contains("\"id\":-1,")));
    files().forEach(file -> taken.append(home.read(file.toString())));
    assertThat(Events.replayCounters(taken.toString().lines()))
        .isEqualTo(source.query("TABLE t ORDER BY id"));

    pipeline.shell("ADD REPLICAT r2, EXTTRAIL dirdat/aa");
    home.stop("r1");
    home.write("conf/r2.prm", home.read("conf/r1.prm"));
    assertThat(pipeline.refused("START r2")).contains("are written by pgtrail-r1-");
  }

  @Test
  void standardOutputGetsOnlyWhatCommitsAndANumberIsNeverTurnedIntoNull() {
    source.run("CREATE TABLE t (id int PRIMARY KEY, v numeric)");
    setUp(
        Recipes.of("events", "f1")
            .replace("f1", "r1")
            .replaceFirst("TARGETFILE.*", "TARGETSTDOUT\nEND RUNTIME"));
    source.run("INSERT INTO t VALUES (1, 1.50)", "INSERT INTO t VALUES (2, NULL), (3, 'NaN')");
    assertThat(pipeline.refused("START r1")).contains("nobody reads in the background");
    assertThat(pipeline.replicatAbend())
        .contains("\"value\":1.50}", "key (id)=(3)", "DECIMALSASTEXT")
        .doesNotContain("\"value\":2}");

    home.write(
        "conf/r1.prm",
        home.read("conf/r1.prm")
            .replace(
                "TARGET public.*",
                "TARGET public.*, COLMAP (USEDEFAULTS, v = @IF (v = @NULL, @NULL, @STRCAT (v, '')))"));
    pipeline.startReplicat();
    assertThat(home.awaitExit("r1").orFail().lines().filter(line -> line.startsWith("{")))
        .hasSize(4)
        .anyMatch(line -> line.contains("\"value\":null"))
        .anyMatch(line -> line.contains("\"value\":\"NaN\""));
  }
}
