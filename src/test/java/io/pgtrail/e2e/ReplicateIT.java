package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.support.Installation;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Server;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReaders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReplicateIT extends PipelineTestBase {
  private String[] replicate(String... options) {
    return Stream.concat(
            Stream.of(
                "replicate",
                "--source",
                "postgresql://" + source.address("postgres"),
                "--target",
                "postgresql://" + target.address("postgres")),
            Stream.of(options))
        .toArray(String[]::new);
  }

  private Ran run(String... options) {
    return Ran.of(home.command(replicate(options)), "");
  }

  private Ran resume(String... options) {
    return Ran.of(home.command(ArrayUtils.insert(0, options, "replicate")), "");
  }

  private void awaitRows(String expected) {
    home.awaitWhileRunning(
        "the rows",
        () ->
            home.stderr("copy").contains("Streaming")
                && target.query("SELECT sum(n) FROM shop.keyless").equals(expected));
  }

  @Test
  void copiesStreamsStopsResumesAndRemovesOnlyItself() throws IOException {
    source.run("CREATE TABLE keyless (n int); INSERT INTO keyless VALUES (1)");
    pipeline.extractParameters("");
    pipeline.addExtract();
    String others = pipeline.sourceFootprint();
    assertThat(run("--tables", "public.*", "--map", "public=shop", "--dry-run").orFail())
        .contains("MAP public.*, TARGET shop.*;", "public.keyless", "Nothing was changed");

    assertThat(run("--tables", "public.*").failure()).contains("--yes");
    assertThat(
            source.query("SELECT relreplident FROM pg_class WHERE relname = 'keyless'")
                + pipeline.sourceFootprint())
        .isEqualTo("d" + others);
    assertThat(home.path("conf/copy_e.prm")).doesNotExist();

    home.startAs("copy", replicate("--tables", "public.*", "--map", "public=shop", "--yes"));
    awaitRows("1");
    source.run("UPDATE keyless SET n = 2");
    awaitRows("2");
    assertThat(home.interrupt("copy").orFail()).contains("retains WAL", "--remove");
    assertThat(pipeline.shell("STATUS copy_*")).doesNotContain("RUNNING");

    try (Installation other = new Installation()) {
      assertThat(Ran.of(other.command(replicate("--tables", "marker.*")), "").failure())
          .contains("Another home");
    }
    source.run("ALTER TABLE keyless ADD later int; INSERT INTO keyless VALUES (5)");
    assertThat(run("--map", "public=other").failure()).contains("another --name");
    assertThat(run("--dry-run").orFail()).contains("Its tables stay public.*");
    home.startAs("copy", replicate("--tables", "public.*", "--map", "public=shop"));
    awaitRows("7");
    home.interrupt("copy").orFail();

    pipeline.shell("ADD REPLICAT other, EXTTRAIL dirdat/copy_");
    assertThat(run("--remove").failure()).contains("also read by OTHER", "Nothing was removed");
    pipeline.shell("DELETE REPLICAT other !");
    TrailReaders.record(
        home.home().trail("dirdat/copy_"), "COPY_R.interrupted", TrailPosition.START);
    run("--remove").orFail();
    assertThat(pipeline.sourceFootprint()).isEqualTo(others);
    assertThat(
            target.query(
                "SELECT count(*), (SELECT count(*) FROM shop.keyless) FROM pgtrail.checkpoint"))
        .isEqualTo("0|2");
    assertThat(run("--tables", "public.*", "--map", "public=shop").failure()).contains("--replace");
    assertThat(pipeline.sourceFootprint()).isEqualTo(others);
  }

  @ParameterizedTest
  @ValueSource(strings = {"PGPASSWORD", "PGPASSFILE"})
  void takesThePasswordWherePsqlDoes(String variable) throws IOException {
    String role = Server.uniqueName("admin");
    pipeline.both("CREATE ROLE " + role + " LOGIN SUPERUSER PASSWORD 'fr0m-outside'");
    home.write("pgpass", "*:*:*:" + role + ":fr0m-outside\n");
    Files.setPosixFilePermissions(
        home.path("pgpass"), PosixFilePermissions.fromString("rw-------"));
    home.setEnvironment(
        variable, variable.equals("PGPASSWORD") ? "fr0m-outside" : home.path("pgpass").toString());
    home.startAs(
        "copy",
        "replicate",
        "--source",
        "postgresql://" + source.address(role),
        "--target",
        "postgresql://" + target.address(role));
    home.awaitWhileRunning("the stream", () -> home.stderr("copy").contains("Streaming"));
    pipeline.awaitMarker();
    assertThat(home.filesHolding("fr0m-outside")).containsExactly(home.path("pgpass"));
  }

  @Test
  void aPipelineWhoseHomeIsLostIsAdoptedAndThenRemovedByItsAddresses() {
    source.run("CREATE TABLE keyless (n int); INSERT INTO keyless VALUES (1)");
    String[] options = {
      "--tables", "public.*", "--map", "public=shop", "--yes", "--confirm-applied"
    };
    home.startAs("copy", replicate(options));
    awaitRows("1");
    home.interrupt("copy").orFail();
    source.run("INSERT INTO keyless VALUES (2)");
    Scratch.delete(home.path(""));
    pipeline.shell("CREATE SUBDIRS");
    home.startAs("copy", replicate(ArrayUtils.add(options, "--adopt")));
    awaitRows("3");
    home.interrupt("copy").orFail();
    Scratch.delete(home.path(""));
    pipeline.shell("CREATE SUBDIRS");
    run("--remove").orFail();
    assertThat(pipeline.sourceFootprint()).isEqualTo("0|0");
    assertThat(target.query("SELECT count(*) FROM pgtrail.checkpoint")).isEqualTo("0");
  }

  @Test
  void detachedItIsKeptByManagerChangesItsTablesAndListsWhatItRemoves() throws IOException {
    String role = Server.uniqueName("admin");
    pipeline.both("CREATE ROLE " + role + " LOGIN SUPERUSER PASSWORD 'fr0m-outside'");
    source.run(
        "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE \"b --map x\" (id int PRIMARY KEY); INSERT INTO \"b --map x\" VALUES (1)");
    home.write("conf/mgr.prm", "PORT " + Scratch.freePort());
    ProcessBuilder first =
        home.command(
            "replicate",
            "--source",
            source.address(role),
            "--target",
            target.address(role),
            "--tables",
            "public.a,marker.*",
            "--detach");
    first.environment().put("PGPASSWORD", "fr0m-outside");
    assertThat(Ran.of(first, "").orFail()).contains("Manager restarts COPY_E, COPY_R");
    assertThat(home.read("/proc/" + Observed.of(home.home(), GroupName.MANAGER).pid() + "/environ"))
        .contains("PATH")
        .doesNotContain("fr0m-outside");
    ProcessHandle.of(Observed.of(home.home(), new GroupName("copy_r")).pid())
        .orElseThrow()
        .destroyForcibly();
    pipeline.awaitMarker();
    assertThat(pipeline.shell("SEND MANAGER GETPURGEOLDEXTRACTS")).contains("Trail dirdat/copy_");

    home.write("conf/copy_r.prm", home.read("conf/copy_r.prm") + "GROUPTRANSOPS 77\n");
    assertThat(
            Ran.of(
                    home.command(
                        "replicate", "--tables", "public.\"b --map x\",marker.*", "--detach"),
                    "")
                .failure())
        .contains("RESTART REPLICAT COPY_R");
    pipeline.shell("RESTART REPLICAT COPY_R");
    assertThat(
            Ran.of(
                    home.command(
                        "replicate", "--tables", "public.\"b --map x\",marker.*", "--detach"),
                    "")
                .orFail())
        .contains("Its tables change from public.a, marker.*");
    source.run("INSERT INTO a VALUES (1); INSERT INTO \"b --map x\" VALUES (2)");
    pipeline.awaitMarker();
    assertThat(target.query("SELECT count(*), (SELECT count(*) FROM a) FROM \"b --map x\""))
        .isEqualTo("2|0");

    assertThat(resume("--remove", "--tables", "public.a").failure())
        .contains("ends the whole pipeline");
    assertThat(
            Ran.of(
                    home.command(
                        "replicate",
                        "--source",
                        source.address(role).replace(role, role + ":stale"),
                        "--detach"),
                    "")
                .failure())
        .contains("password");
    pipeline.shell("RESTART EXTRACT COPY_E");
    home.write("conf/mgr.d/copy.prm", home.read("conf/mgr.d/copy.prm") + "-- Ours.\n");
    assertThat(run("--remove").failure()).contains("other databases");
    assertThat(Ran.of(home.command("replicate", "--remove"), "").orFail())
        .contains(
            "the slot pgtrail_copy_e_",
            "the trail dirdat/copy_",
            "copy_source",
            "conf/mgr.d/copy.prm has been edited",
            "conf/copy_r.prm has been edited")
        .doesNotContain("copy_e.prm has");
    assertThat(home.filesHolding("GROUPTRANSOPS 77"))
        .filteredOn(file -> file.startsWith(home.path("conf")))
        .singleElement()
        .asString()
        .contains("copy_r.prm.20");
    assertThat(pipeline.sourceFootprint()).isEqualTo("0|0");
  }

  @Test
  void aChangeOfTablesThatFailsCanBeTakenBackAndNeverEmptiesOrUnmasksATable() throws IOException {
    source.run(
        "CREATE TABLE a (id int PRIMARY KEY, secret text); CREATE TABLE b (id int PRIMARY KEY); CREATE TABLE c (id int PRIMARY KEY); INSERT INTO b VALUES (1); INSERT INTO c VALUES (-1)");
    target.run("CREATE TABLE c (id int PRIMARY KEY CHECK (id > 0))");
    home.write("conf/mgr.prm", "PORT " + Scratch.freePort());
    run("--tables", "public.a,public.b,marker.*", "--detach").orFail();
    assertThat(resume("--remove", "--name", "other").failure()).contains("It has copy.");

    assertThat(resume("--tables", "public.a,public.c,marker.*", "--detach").failure())
        .contains("c_id_check");
    assertThat(resume("--dry-run").orFail()).contains("to public.a, public.c");
    source.run("UPDATE b SET id = 2");
    resume("--tables", "public.a,public.b,marker.*", "--detach").orFail();
    source.run("INSERT INTO b VALUES (3)");
    pipeline.awaitMarker();
    assertThat(target.query("SELECT sum(id) FROM b")).isEqualTo("5");
    assertThat(home.read("conf/copy_e.prm")).doesNotContain("public.c", "Not complete");

    target.run(
        "INSERT INTO a VALUES (7); ALTER TABLE c DROP CONSTRAINT c_id_check; INSERT INTO c VALUES (9)");
    assertThat(resume("--tables", "public.*,marker.*", "--detach").failure())
        .contains("has rows in public.c");
    resume("--tables", "public.*,marker.*", "--detach", "--replace").orFail();
    assertThat(target.query("SELECT a.id, c.id FROM a, c")).isEqualTo("7|-1");

    home.write(
        "conf/copy_e.prm",
        home.read("conf/copy_e.prm")
            .replace("TABLE public.*;", "TABLE public.*, FILTER (id > 0);"));
    assertThat(resume("--tables", "public.*,public.a,marker.*", "--detach").failure())
        .contains("has been edited");
    assertThat(home.read("conf/copy_e.prm")).doesNotContain("public.a");
  }

  @Test
  void aWholeDatabaseIsRefusedOverOthersTablesAndAFailedFirstLoadShowsItsCause() {
    String role = Server.uniqueName("mover");
    source.run("CREATE TABLE c (id int PRIMARY KEY); INSERT INTO c VALUES (-1)");
    target.run(
        "CREATE TABLE c (id int PRIMARY KEY CHECK (id > 0)); CREATE ROLE %1$s LOGIN PASSWORD 'secret'; GRANT ALL ON c TO %1$s"
            .formatted(role));
    home.write("conf/mgr.prm", "PORT " + Scratch.freePort());
    home.setEnvironment("PGPASSWORD", "secret");

    assertThat(
            resume(
                    "--source",
                    source.address("postgres"),
                    "--target",
                    target.address(role),
                    "--whole-schema",
                    "--dry-run")
                .failure())
        .contains("public.c", "GRANT postgres TO " + role);
    assertThat(run("--detach").failure())
        .contains("c_id_check", "The pipeline is not complete")
        .doesNotContain("other databases");
  }

  @Test
  void aWholeSchemaIsPlannedWithItsPrivileges() {
    assumeTrue(Server.hasClientPrograms(), "pg_dump is not installed");
    assertThat(run("--whole-schema", "--dry-run").orFail()).contains("DDLOPTIONS PRIVILEGES");
  }
}
