package io.pgtrail.command;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.command.output.Output;
import io.pgtrail.model.Code;
import io.pgtrail.runtime.home.Home;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * No argument may end in a Java exception. None of these commands gets as far as a server or a
 * process.
 */
class BadArgumentsTest {
  private static final List<String> VALUES =
      List.of(
          "/",
          "//",
          ".",
          "..",
          "/..",
          "''",
          "' '",
          "-1",
          "0",
          "99999",
          "99999999999999999999",
          "1e9",
          "'a\0b'",
          "x".repeat(300),
          "é",
          "*",
          "a.b.c.d",
          "%",
          "[",
          "\\",
          "0/",
          "9999-99-99");
  private static final List<String> COMMANDS =
      List.of(
          "ADD REPLICAT z#, EXTTRAIL ?",
          "ADD REPLICAT z#, EXTFILE ?",
          "ADD REPLICAT ?, EXTTRAIL dirdat/aa",
          "ADD REPLICAT z#, EXTTRAIL dirdat/aa, PARAMS ?",
          "ADD REPLICAT z#, EXTTRAIL dirdat/aa, BEGIN ?",
          "ADD REPLICAT z#, EXTTRAIL dirdat/aa, EXTSEQNO ?, EXTRBA ?",
          "ADD REPLICAT z#, EXTTRAIL dirdat/aa, CHECKPOINTTABLE ?",
          "ADD EXTRACT z#, EXTTRAILSOURCE ?",
          "ADD EXTTRAIL ?, EXTRACT p1",
          "ADD RMTTRAIL ?, EXTRACT p1",
          "ADD EXTTRAIL dirdat/z#, EXTRACT p1, MEGABYTES ?",
          "DELETE EXTTRAIL ?",
          "INFO EXTTRAIL ?",
          "ALTER EXTTRAIL ?, EXTRACT p1, MEGABYTES ?",
          "ALTER p1, EXTSEQNO ?",
          "INFO ?",
          "VIEW PARAMS ?",
          "VIEW REPORT ?",
          "CHECK PARAMS ?",
          "OBEY ?",
          "HELP ?",
          "HISTORY ?",
          "ADD REMOTE ?, MGRPORT ?, TOKEN ?",
          "DELETE REMOTE ?",
          "DELETE PEER ?",
          "DELETE USER ?",
          "ALTER CREDENTIALSTORE ADD USER ? PASSWORD p ALIAS z#",
          "ALTER CREDENTIALSTORE ADD USER u@127.0.0.1:?/d PASSWORD p ALIAS z#",
          "ALTER CREDENTIALSTORE ADD USER postgresql://u@127.0.0.1/? PASSWORDFILE ? ALIAS z#",
          "INFO ALL",
          "INFO ER *, DETAIL",
          "CONNECT https://127.0.0.1:99999? AS ann PASSWORD x");

  @Test
  void eachIsTakenOrRefusedInPlainWords(@TempDir Path directory) throws IOException {
    for (String value : VALUES) {
      // The home is so deep that .. stays inside the test's directory.
      Home home =
          new Home(
              Files.createDirectories(directory.resolve(VALUES.indexOf(value) + "/a/home")),
              Map.of());
      ByteArrayOutputStream printed = new ByteArrayOutputStream();
      Session session =
          new Session(home, Output.text(new PrintStream(printed, true, UTF_8)), Prompts.NONE);
      session.runAll(
          List.of("CREATE SUBDIRS", "ADD EXTRACT p1, EXTTRAILSOURCE dirdat/aa").iterator());
      assertThat(session.hasFailed()).isFalse();
      for (String command : COMMANDS) {
        printed.reset();
        String line =
            command.replace("#", Integer.toString(COMMANDS.indexOf(command))).replace("?", value);
        session.runAll(List.of(line).iterator());
        assertThat(printed.toString(UTF_8))
            .as("%s, with %s", command, value)
            .doesNotContain("Exception", Code.DEFECT.id());
      }
    }
  }

  @Test
  void aLongNameWidensTheColumnOfInfoAll(@TempDir Path directory) {
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    new Session(
            new Home(directory, Map.of()),
            Output.text(new PrintStream(printed, true, UTF_8)),
            Prompts.NONE)
        .runAll(
            List.of(
                    "CREATE SUBDIRS",
                    "ADD EXTRACT e1, TRANLOG, BEGIN NOW",
                    "ADD EXTRACT orders_to_the_warehouse, TRANLOG, BEGIN NOW",
                    "INFO ALL")
                .iterator());
    List<String> lines =
        printed.toString(UTF_8).lines().dropWhile(line -> !line.startsWith("Program")).toList();
    assertThat(lines)
        .filteredOn(line -> line.contains("EXTRACT"))
        .hasSize(2)
        .allMatch(line -> line.indexOf("unknown") == lines.get(0).indexOf("Lag at"));
  }
}
