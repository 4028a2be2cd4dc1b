package io.pgtrail.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Jvm;
import io.pgtrail.support.Ran;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

class GroupProcessIT {
  /** A process whose stage is well, and one of whose other threads is not. */
  public static void main(String[] arguments) {
    GroupProcess.run(
        new Home(Path.of(arguments[0]), Map.of()),
        GroupKind.MANAGER,
        GroupName.MANAGER,
        run -> {
          run.progress().working();
          Daemons.start(
              "doomed",
              () -> {
                throw new OutOfMemoryError();
              });
          run.stop().pause(Duration.ofMinutes(1));
        },
        System.err,
        false);
  }

  @Test
  void theDeathOfAnyThreadAbendsTheProcess() {
    try (Installation home = new Installation()) {
      ProcessBuilder process =
          Jvm.command(Jvm.BRIEF, GroupProcessIT.class.getName(), home.home().toString());
      assertThat(Ran.of(process, "").failure())
          .contains(Code.OUT_OF_MEMORY.id(), "PROCESS ABENDING");
      assertThat(home.shell("INFO ALL")).containsPattern("MANAGER +ABENDED");
    }
  }
}
