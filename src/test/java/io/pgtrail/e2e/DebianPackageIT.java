package io.pgtrail.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pgtrail.support.Installation;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Installs the package with dpkg, in namespaces whose changes to /etc, /usr and /var vanish with
 * the test. systemd cannot run there, so run-unit.sh gives each unit's process the same
 * restrictions.
 */
class DebianPackageIT extends PipelineTestBase {
  private static final String OVERLAYS =
      """
      set -e
      mount -t tmpfs layers "$1"
      for top in etc usr var; do
        mkdir "$1/$top" "$1/$top.work"
        mount -t overlay overlay -o "lowerdir=/$top,upperdir=$1/$top,workdir=$1/$top.work" "/$top"
      done
      mount -t tmpfs run /run
      echo ready
      read -r end
      """;

  private Process holder;
  private String init;

  @BeforeEach
  void enterNamespaces() throws IOException {
    assumeTrue(
        Ran.of(
                    new ProcessBuilder(
                        "sh",
                        "-c",
                        "command -v dpkg && grep -q overlay /proc/filesystems && unshare --mount true"),
                    "")
                .status()
            == 0,
        "needs dpkg, overlayfs and root");
    // The end of a PID namespace's first process ends all others in it.
    holder =
        new ProcessBuilder(
                "unshare",
                "--mount",
                "--pid",
                "--fork",
                "--mount-proc",
                "bash",
                "-c",
                OVERLAYS,
                "bash",
                Files.createDirectory(home.path("layers")).toString())
            .redirectErrorStream(true)
            .start();
    assertThat(holder.inputReader(UTF_8).readLine()).isEqualTo("ready");
    init = String.valueOf(holder.children().findFirst().orElseThrow().pid());
  }

  @AfterEach
  void leaveNamespaces() throws IOException {
    if (holder != null) {
      holder.getOutputStream().close();
      holder.onExit().join();
    }
  }

  private ProcessBuilder inside(String... command) {
    ProcessBuilder builder = new ProcessBuilder("nsenter", "--target", init, "--mount", "--pid");
    builder.command().addAll(List.of(command));
    builder.environment().remove("PGTRAIL_JAR");
    return builder;
  }

  private String asRoot(String script) {
    return Ran.of(inside("sh", "-ec", script), "").orFail();
  }

  private String asOwner(String commands) {
    return Ran.of(
            inside("runuser", "-u", "pgtrail", "--", "ggsci", "--home", "/var/lib/pgtrail"),
            commands)
        .orFail();
  }

  private Process startUnit(String name, String instance) throws IOException {
    return inside(
            "unshare",
            "--mount",
            "sh",
            Path.of("src/test/resources/io/pgtrail/e2e/run-unit.sh").toAbsolutePath().toString(),
            "/lib/systemd/system/" + name + ".service",
            instance)
        .redirectErrorStream(true)
        .redirectOutput(home.path(name + ".log").toFile())
        .start();
  }

  /** Returns the process ids of the groups that START or Manager has launched. */
  private List<String> launched() {
    return asRoot("grep -la -e '--backgroun[d]' /proc/[0-9]*/cmdline 2>/dev/null || true")
        .lines()
        .toList();
  }

  @Test
  void itsUnitsWorkUnderTheirRestrictionsAnUpgradeRestartsTheGroupsAndRemovalEndsThem()
      throws IOException {
    String install =
        "dpkg --force-depends --no-triggers --path-include='*' --install "
            + PackagesIT.built(".deb");
    asRoot(install);
    assertThat(asRoot("cat /usr/share/man/man1/ggsci.1 /usr/share/doc/pgtrail/copyright"))
        .contains(".TH PGTRAIL 1", "License: Apache-2.0");
    int port = Scratch.freePort();
    home.write("conf/mgr.prm", "PORT " + Scratch.freePort() + "\nWEBPORT " + port + "\n");
    asRoot("install -o pgtrail " + home.path("conf") + "/*.prm /etc/pgtrail");
    asOwner(
        """
        CREATE SUBDIRS
        ALTER CREDENTIALSTORE ADD USER %s PASSWORD unused ALIAS src
        ALTER CREDENTIALSTORE ADD USER %s PASSWORD unused ALIAS tgt
        ADD USER op, OPERATOR, PASSWORD c0nsole-s3cret
        REGISTER EXTRACT e1
        ADD EXTRACT e1, TRANLOG, BEGIN NOW
        ADD EXTTRAIL dirdat/aa, EXTRACT e1
        DBLOGIN USERIDALIAS tgt
        ADD CHECKPOINTTABLE
        ADD REPLICAT r1, EXTTRAIL dirdat/aa
        """
            .formatted(source.address("postgres"), target.address("postgres")));
    List<Process> units =
        List.of(startUnit("pgtrail-extract@", "e1"), startUnit("pgtrail-replicat@", "r1"));
    Process manager = startUnit("pgtrail-manager", "");
    Installation.await()
        .until(
            () ->
                !manager.isAlive()
                    || home.read("pgtrail-manager.log").contains("The console is at"));
    assertThat(manager.isAlive()).as(home.read("pgtrail-manager.log")).isTrue();
    pipeline.awaitMarker();

    // Manager saves its own file, and by that starts the groups under its own restrictions.
    String autostart = "VISUAL='sed -i \"1i AUTOSTART ER *\"'";
    asRoot(
        "printf 'STOP ER *\\nCONNECT https://127.0.0.1:%d AS op PASSWORD c0nsole-s3cret !\\nEDIT PARAMS MGR' | %s runuser -u pgtrail -- pgtrail --home /var/lib/pgtrail"
            .formatted(port, autostart));
    units.forEach(unit -> assertThat(unit.onExit().join().exitValue()).isZero());
    pipeline.awaitMarker();

    List<String> before = launched();
    asRoot(install);
    assertThat(launched()).hasSize(2).hasSameSizeAs(before).doesNotContainAnyElementsOf(before);
    pipeline.awaitMarker();

    assertThat(asRoot("dpkg --no-triggers --remove pgtrail")).contains("retains WAL");
    assertThat(launched()).isEmpty();
  }
}
