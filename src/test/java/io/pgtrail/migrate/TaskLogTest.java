package io.pgtrail.migrate;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.support.Samples;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TaskLogTest {
  private static final GroupName GROUP = new GroupName("r1");
  private static final TableName A = Samples.name("public.a");
  private static final TableName B = Samples.name("public.b");

  private Home home;

  @BeforeEach
  void openHome(@TempDir Path directory) throws IOException {
    home = new Home(directory, Map.of());
    Files.createDirectories(directory.resolve("dirchk"));
  }

  private TaskLog begin(TaskLog.Kind kind) throws IOException {
    TaskLog log = new TaskLog(home, GROUP);
    log.begin(kind, "LOAD REPLICAT R1");
    return log;
  }

  private List<String> warnings() throws IOException {
    return TaskLog.read(home, GROUP).warnings();
  }

  @Test
  void aRefusedLoadIsWarnedOfUntilEachOfItsTablesIsSettled() throws IOException {
    TaskLog refused = begin(TaskLog.Kind.LOAD);
    refused.expect(List.of(A, B));
    refused.end(new Fault(Code.TARGET_NOT_EMPTY, "It has rows.", "Add REPLACE."));
    assertThat(warnings())
        .singleElement()
        .asString()
        .contains("public.a, public.b", "Add REPLACE.");

    TaskLog partial = begin(TaskLog.Kind.LOAD);
    partial.expect(List.of(A));
    partial.settle(List.of(A));
    partial.end(null);
    assertThat(warnings())
        .singleElement()
        .asString()
        .contains("public.b")
        .doesNotContain("public.a");

    new TaskLog(home, GROUP).settle(List.of(B));
    assertThat(warnings()).isEmpty();
  }

  @Test
  void aTaskThatHasNeitherEndedNorTheLockWasInterruptedAtItsLastStep() throws IOException {
    try (ExclusiveLock lock = ExclusiveLock.tryAcquire(home.processFile(GROUP, Groups.TASK_LOCK))) {
      begin(TaskLog.Kind.LOAD).step("Taking a snapshot");
      assertThat(TaskLog.read(home, GROUP).outcomes())
          .extracting(TaskLog.Outcome::status)
          .containsExactly(TaskLog.Status.RUNNING);
      assertThat(warnings()).isEmpty();
    }
    assertThat(TaskLog.read(home, GROUP).outcomes())
        .extracting(TaskLog.Outcome::status)
        .containsExactly(TaskLog.Status.FAILED);
    assertThat(warnings())
        .singleElement()
        .asString()
        .contains("interrupted at this step: Taking a snapshot. Run LOAD REPLICAT R1 again.");
    begin(TaskLog.Kind.LOAD).end(null);
    assertThat(warnings()).isEmpty();
  }

  @Test
  void aMistypedTableLeavesAnOutcomeAndNoWarning() throws IOException {
    begin(TaskLog.Kind.LOAD).end(new Fault(Code.TABLE_UNKNOWN, "No such table.", "Correct it."));
    assertThat(TaskLog.read(home, GROUP).outcomes())
        .singleElement()
        .extracting(TaskLog.Outcome::failure)
        .asString()
        .contains("No such table.");
    assertThat(warnings()).isEmpty();
  }
}
