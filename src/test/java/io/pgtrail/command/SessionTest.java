package io.pgtrail.command;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.command.output.Output;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.security.Users;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SessionTest {
  @TempDir private Path root;

  private String run(Users.@Nullable Role role, String script) {
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    new Session(
            new Home(root, Map.of()),
            Output.text(new PrintStream(printed, true, UTF_8)),
            Prompts.NONE,
            role == null ? null : new RemoteUser(new Users.User("ann", role), "127.0.0.1"))
        .runAll(script.lines().iterator());
    return printed.toString(UTF_8);
  }

  private String auditLog() throws IOException {
    return Files.readString(root.resolve("ggserr.log"));
  }

  @Test
  void aViewerOnlyReads() throws IOException {
    assertThat(run(Users.Role.VIEWER, "INFO ALL\nCREATE SUBDIRS"))
        .contains("MANAGER", "ann is a viewer, and CREATE SUBDIRS takes an operator.");
    assertThat(root.resolve("dirdat")).doesNotExist();
    assertThat(auditLog())
        .contains("ann at 127.0.0.1 failed to run: CREATE SUBDIRS")
        .doesNotContain("INFO ALL");
  }

  @Test
  void anOperatorWritesButRunsNothingThatIsHostOnly() throws IOException {
    assertThat(run(Users.Role.OPERATOR, "CREATE SUBDIRS\nSHELL touch ran\nKILL MGR\nDELETE ER *"))
        .contains(
            "SHELL is not allowed from another host.",
            "Ending Manager, which serves this connection, is not allowed from another host.");
    assertThat(root.resolve("dirdat")).exists();
    assertThat(root.resolve("ran")).doesNotExist();
    assertThat(auditLog())
        .containsSubsequence("began: DELETE", "ran: DELETE ER *")
        .doesNotContain("began: CREATE");
  }

  @Test
  void aMisplacedSecretIsNeitherShownNorLogged() throws IOException {
    assertThat(run(null, "ALTER CREDENTIALSTORE hush"))
        .contains("not shown")
        .doesNotContain("hush");
    assertThat(auditLog()).contains("ran: ALTER CREDENTIALSTORE ...").doesNotContain("hush");
  }

  @Test
  void aScriptedYesIsSkippedOnlyWhereGgsciAsks() {
    assertThat(run(null, "STOP ER *\ny\nDELETE ER *\nYES")).doesNotContain("ERROR");
    assertThat(run(null, "START ER *\ny")).contains("There is no command Y.");
  }

  @Test
  void theSystemShellGetsItsLineAsTyped() {
    assertThat(run(null, "sh echo a -- b")).isEqualTo("a -- b\n");
  }
}
