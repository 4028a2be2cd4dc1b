package io.pgtrail.runtime.home;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.disk.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The files of groups are read as the first release wrote them, and written with all its fields.
 */
class GroupsTest {
  private static final GroupName NAME = new GroupName("G1");
  private static final String ID = "00000000-0000-0000-0000-000000000001";
  private static final String TIME = "2026-01-31T14:30:00Z";

  @TempDir Path directory;

  @ParameterizedTest
  @CsvSource({
    "EXTRACT, , false, Capture",
    "EXTRACT, dirdat/aa, false, Pump",
    "EXTRACT, , true, LoadExtract",
    "REPLICAT, dirdat/aa, false, Replicat",
    "REPLICAT, , true, LoadReplicat",
    "REPLICAT, dirdat/aa, true, LoadReplicat"
  })
  void eachRoleKeepsItsFields(GroupKind kind, String input, boolean task, String role)
      throws IOException {
    Group group = roundTrip(file(kind, input, "null", task));

    assertThat(group.role().getClass().getSimpleName()).isEqualTo(role);
  }

  @ParameterizedTest
  @CsvSource({
    "true, false, false, , false, 'at sequence 3, RBA 70'",
    "false, true, true, , false, at the first commit from 2026-01-31T14:30:00Z on",
    "true, true, false, , false, at the first commit from 2026-01-31T14:30:00Z on",
    "false, false, false, 0/10, false, at the first commit from LSN 0/10 on",
    "true, true, true, 0/10, false, at the first commit from 2026-01-31T14:30:00Z on",
    "true, false, false, , true, after its next transaction"
  })
  void eachStartPointKeepsItsFields(
      boolean placed,
      boolean timed,
      boolean byOurClock,
      String lsn,
      boolean skips,
      String described)
      throws IOException {
    String start =
        """
        {"byOurClock":%s,"id":"%s","lsn":%s,"position":%s,"skipTransaction":%s,"time":%s}"""
            .formatted(
                byOurClock,
                ID,
                quoted(lsn),
                placed ? "{\"rba\":70,\"sequence\":3}" : null,
                skips,
                quoted(timed ? TIME : null));

    Group group = roundTrip(file(GroupKind.REPLICAT, "dirdat/aa", start, false));

    assertThat(group.start().describe()).isEqualTo(described);
  }

  private static String file(GroupKind kind, String input, String start, boolean task) {
    String table = kind == GroupKind.REPLICAT ? "{\"name\":\"t\",\"schema\":\"s\"}" : null;
    return """
        {"added":"%s","checkpointTable":%s,"description":null,"id":"%s","input":%s,"kind":"%s",\
        "name":"G1","obeyed":null,"outputs":[],"parameterFile":null,"start":%s,"task":%s,\
        "version":1}"""
        .formatted(TIME, table, ID, quoted(input), kind, start, task);
  }

  private static String quoted(String text) {
    return text == null ? null : '"' + text + '"';
  }

  private Group roundTrip(String json) throws IOException {
    Home home = new Home(directory, Map.of());
    Path file = home.checkpointFile(NAME, "grp");
    Files.createDirectories(file.getParent());
    Files.writeString(file, json);
    Group group = new Groups(home).find(NAME);
    new Groups(home).save(group);

    json = json.replace("{\"byOurClock", "{\"adopts\":false,\"byOurClock");
    assertThat(Files.readString(file).replaceAll("\\s", "")).isEqualTo(json);
    // This is how --json prints the results of a command.
    assertThat(Json.line(List.of(group))).isEqualTo("[" + json + "]");
    return group;
  }
}
