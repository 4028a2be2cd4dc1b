package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.support.Installation;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class PackagesIT extends PipelineTestBase {
  static String built(String suffix) throws IOException {
    return Home.list(Path.of("target")).stream()
        .map(file -> file.toAbsolutePath().toString())
        .filter(name -> name.endsWith(suffix))
        .findFirst()
        .orElseThrow();
  }

  private static Ran run(String... command) {
    return Ran.of(new ProcessBuilder(command), "");
  }

  @Test
  void theTarballReplicatesOutsideTheCheckout() throws IOException {
    run(
            "tar",
            "-xzf",
            built(".tar.gz"),
            "-C",
            Files.createDirectory(home.path("unpacked")).toString(),
            "--strip-components=1")
        .orFail();
    pipeline.setUp();
    ProcessBuilder ggsci =
        home.command().command(home.path("unpacked/bin/ggsci").toString()).directory(new File("/"));
    ggsci.environment().remove("PGTRAIL_JAR");
    Ran.of(ggsci, "START ER *").orFail();
    pipeline.awaitMarker();
    assertThat(
            ProcessHandle.of(Observed.of(home.home(), new GroupName("r1")).pid())
                .orElseThrow()
                .info()
                .commandLine()
                .orElseThrow())
        .contains("unpacked/pgtrail.jar");
    assertThat(home.path("unpacked/ext")).isDirectory();

    // The second start turns the classes that the first has listed into archives.
    Ran.of(ggsci, "STOP ER *\nSTART ER *").orFail();
    Installation.await()
        .until(
            () ->
                Home.list(home.path("unpacked/cache")).stream()
                        .filter(file -> file.toString().endsWith(".jsa"))
                        .count()
                    == 2);
    ggsci.environment().put("PGTRAIL_JAVA_OPTS", "-Xlog:class+load");
    assertThat(Ran.of(ggsci, "INFO EXTRACT e1").orFail())
        .contains("io.pgtrail.main.Main source: shared objects file")
        .doesNotContain("com.zaxxer");
  }

  @Test
  void theDebianPackageRunsAndSystemdAcceptsItsUnits() throws IOException {
    assumeTrue(
        run("sh", "-c", "command -v dpkg-deb && command -v systemd-analyze").status() == 0,
        "needs dpkg and systemd");
    Path root = home.path("root");
    run("dpkg-deb", "--extract", built(".deb"), root.toString()).orFail();
    ProcessBuilder ggsci =
        home.command().command(root.resolve("usr/bin/ggsci").toString(), "versions");
    ggsci.environment().remove("PGTRAIL_JAR");
    assertThat(Ran.of(ggsci, "").orFail()).contains("pgtrail");
    List<Path> units = Home.list(root.resolve("lib/systemd/system"));
    assertThat(units).hasSize(3);
    for (Path unit : units) {
      Files.writeString(
          unit, Files.readString(unit).replace("=/usr/bin/", "=" + root + "/usr/bin/"));
      assertThat(run("systemd-analyze", "verify", unit.toString()).orFail())
          .doesNotContain("pgtrail-");
    }
  }
}
