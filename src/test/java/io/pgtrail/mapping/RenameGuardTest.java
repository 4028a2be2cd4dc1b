package io.pgtrail.mapping;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.model.Code;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.support.Samples;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RenameGuardTest {
  private static final String MASKED =
      "MAP s.*, TARGET s.*;\nMAP s.people, TARGET s.people, COLSEXCEPT (card);\n";

  @TempDir Path directory;

  /** Each call is a process of its own. */
  private void admit(String parameters, long commit, String... lineage) throws IOException {
    Files.createDirectories(directory.resolve("dirchk"));
    TableMap map =
        new TableMap(
            ReplicatParameters.read(Samples.parameterFile(directory, parameters), "g"),
            "shop",
            "pgtrail");
    new RenameGuard(new Home(directory, Map.of()), new GroupName("g"))
        .admit(7, Stream.of(lineage).map(Samples::name).toList(), new Lsn(commit), map::guarded);
  }

  @Test
  void aRenameIntoAWildcardStopsUntilAStatementNamesTheTable() throws IOException {
    admit(MASKED, 1, "s.people");
    assertThatThrownBy(() -> admit(MASKED, 2, "s.customers"))
        .hasMessageContainingAll(Code.CLAUSES_LOST.id(), "s.people", "s.customers");
    admit(MASKED + "MAP s.customers, TARGET s.customers, COLSEXCEPT (card);", 2, "s.customers");
  }

  @Test
  void aPartitionThatIsDetachedFromAMaskedTableStops() throws IOException {
    String parameters = "MAP s.people, TARGET s.people, COLSEXCEPT (card);\nMAP t.*, TARGET t.*;";
    admit(parameters, 1, "s.part", "s.people");
    assertThatThrownBy(() -> admit(parameters, 2, "t.part"))
        .hasMessageContaining("a partition of s.people");
  }

  @Test
  void aTableThatLeavesTheMappingOrHadNoClausesPasses() throws IOException {
    admit(MASKED, 1, "s.plain");
    admit(MASKED, 2, "s.other");
    admit(MASKED, 3, "s.people");
    assertThatCode(() -> admit(MASKED, 4, "elsewhere.people")).doesNotThrowAnyException();
  }
}
