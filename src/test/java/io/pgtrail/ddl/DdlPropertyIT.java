package io.pgtrail.ddl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pgtrail.postgres.Scripts;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Scale;
import io.pgtrail.support.Server;
import java.sql.SQLException;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A few seeds of {@link Migration}, and what others have found. scripts/migrations plays many. */
class DdlPropertyIT {
  private static final Map<String, String> FINDINGS =
      Scripts.sections(DdlPropertyIT.class, "findings.sql");

  @BeforeAll
  static void needsPgDump() {
    assumeTrue(Server.hasClientPrograms(), "pg_dump is not installed");
    assumeTrue(
        Server.source().version() == Server.target().version(),
        "the dumps of two versions cannot be compared");
  }

  @ParameterizedTest
  @ValueSource(longs = {2, 3})
  void anyMigrationFaresAsWithoutTheCaptureAndEndsEqual(long seed) {
    Migration.play(seed);
  }

  @Test
  @Tag(Scale.LONG)
  void aParallelRestoreIntoTheSourceEndsEqual() throws SQLException {
    try (Link original = new Link(Runner.THREADS);
        Link link = new Link(Runner.THREADS)) {
      new Migration(original, 4, false).run();
      String archive = link.pipeline.home.path("archive").toString();
      Dump.run("pg_dump", original.twin, "--format=custom", "--file=" + archive);
      Dump.run("pg_restore", link.pipeline.source, "--jobs=4", archive);
      link.assertEqual();
    }
  }

  static Stream<String> findings() {
    return FINDINGS.keySet().stream()
        .filter(name -> name.matches(System.getProperty("pgtrail.migrations.findings", ".*")))
        .sorted();
  }

  @ParameterizedTest
  @MethodSource("findings")
  @Tag(Scale.LONG)
  void whatASeedHasFoundStaysMended(String name) {
    try (Link link = new Link(Runner.THREADS)) {
      try {
        for (String step : FINDINGS.get(name).strip().lines().toList()) {
          String[] parts = step.split(": | -- ", 3);
          if (parts[0].matches("\\d+")) {
            if (link.twin.server().version() < Integer.parseInt(parts[0])) {
              break;
            }
          } else {
            assertThat(link.run(parts[0], parts[1])).as(step).isEqualTo(parts.length == 2);
          }
        }
        link.assertEqual();
      } catch (AssertionError | RuntimeException | SQLException e) {
        throw link.explained(name, e);
      }
    }
  }
}
