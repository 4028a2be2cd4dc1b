package io.pgtrail.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pgtrail.command.CommandTable;
import io.pgtrail.command.Prompts;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.Output;
import io.pgtrail.config.Login;
import io.pgtrail.runtime.security.CredentialStore;
import io.pgtrail.support.Installation;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.List;
import org.junit.jupiter.api.Test;

class ShellIT extends PipelineTestBase {
  @Test
  void onATerminalItAsksForPasswordsUnseenAndKeepsThemOutOfItsHistory() throws IOException {
    assumeTrue(
        Ran.of(new ProcessBuilder("sh", "-c", "script --version"), "")
            .output()
            .contains("util-linux"),
        "util-linux's script provides the terminal");
    pipeline.shell("CREATE SUBDIRS");
    ProcessBuilder command =
        home.command()
            .command(
                "script",
                "-qfec",
                "stty rows 40 cols 200; " + System.getProperty("pgtrail.launcher"),
                "/dev/null");
    command.environment().put("TERM", "vt100");
    Process terminal =
        command.redirectErrorStream(true).redirectOutput(home.path("screen").toFile()).start();
    try (PrintStream keys = new PrintStream(terminal.getOutputStream(), true, UTF_8)) {
      type(keys, "pgtrail 1>", "vers\t\r");
      type(keys, "pgtrail 2>", "ALTER CREDENTIALSTORE ADD USER ann@localhost/db ALIAS ann\r");
      type(keys, "Password:", "unseen-1\r");
      type(keys, "Credential store altered.", "");
      type(keys, "", "DBLOGIN USERID " + source.address("postgres") + " PASWORD typed-2\r");
      type(keys, "Possible here", "EXIT\r");
      Installation.await().until(() -> !terminal.isAlive());
    } finally {
      terminal.destroyForcibly();
    }
    assertThat(home.read("screen")).contains("Operating System").doesNotContain("unseen-1");
    assertThat(home.read("dirpcs/history")).containsIgnoringCase("VERSIONS");
    assertThat(home.filesHolding("typed-2")).containsExactly(home.path("screen"));
    assertThat(new CredentialStore(home.home()).require(Login.DEFAULT_DOMAIN, "ann").password())
        .isEqualTo("unseen-1");
  }

  private void type(PrintStream keys, String after, String text) {
    Installation.await().untilAsserted(() -> assertThat(home.read("screen")).contains(after));
    keys.print(text);
  }

  @Test
  void itCompletesCommandsGroupsAndTables() throws IOException {
    pipeline.setUp();
    Session session =
        new Session(
            home.home(),
            Output.text(new PrintStream(OutputStream.nullOutputStream())),
            Prompts.NONE);
    session.runAll(List.of("DBLOGIN USERIDALIAS src").iterator());
    Completion completion = new Completion(session);
    assertThat(completion.after(List.of())).contains("ADD", "INFO").doesNotContain("E1");
    assertThat(completion.after(List.of("INFO")))
        .contains("ALL", "TRANDATA", "EXTRACT", "E1", "R1");
    assertThat(completion.after(List.of("STATS", "R1"))).contains("TOTALSONLY");
    assertThat(completion.after(List.of("ADD", "TRANDATA"))).containsExactly("marker.beat");
  }

  @Test
  void everyCommandHasHelp() {
    CommandTable.commands()
        .forEach(
            command ->
                assertThat(pipeline.shell("HELP " + command.name()))
                    .contains(command.description()));
  }

  @Test
  void filesAreEditedCheckedAndViewedWithoutTheirPasswords() {
    home.setEnvironment("VISUAL", "printf 'USERID u, PASSWORD hush\\nTABEL a.b;\\n' >");
    assertThat(
            Ran.of(
                    home.command(),
                    "EDIT PARAMS e2\nVIEW PARAM e2\nSHELL ls --directory conf/e2*\nHISTORY\n!2")
                .orFail())
        .containsSubsequence(
            "conf/e2.prm, line 2",
            "Did you mean TABLE?",
            "PASSWORD ********",
            "conf/e2.prm\n",
            "3: SHELL ls",
            "PASSWORD ********")
        .doesNotContain("hush");
    assertThat(pipeline.refused("ADD HEARTBEATTABLE\nSHELL false"))
        .contains("No heartbeat table is needed", "status 1");
  }
}
