package io.pgtrail.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.List;

/** A pipeline that carries the DDL of schema public. */
public abstract class DdlTestBase extends PipelineTestBase {
  protected void begin(String onBothSides) {
    begin(onBothSides, "DDLOPTIONS ADDTRANDATA", "");
  }

  protected void begin(String onBothSides, String extract, String replicat) {
    pipeline.both("CREATE TABLE seed (id int PRIMARY KEY)", onBothSides);
    pipeline.extractParameters("DDL INCLUDE MAPPED\n" + extract + "\nTABLE public.*;");
    pipeline.replicatParameters(
        "DDL INCLUDE MAPPED\n" + replicat + "\nMAP public.*, TARGET public.*;");
    pipeline.setUp();
  }

  protected void assertSameStructureAndRows() {
    pipeline.sync();
    VersionDifferences differences = VersionDifferences.of(pipeline);
    assertThat(differences.removeFrom(Structure.of(target, "public")))
        .containsExactlyElementsOf(differences.removeFrom(Structure.of(source, "public")));
    pipeline.assertSame();
  }

  /**
   * Each step is a transaction. Both groups are ended in the middle, and the two sides compared
   * there and at the end. The long tests kill them, for which they have to be processes.
   */
  protected void migrate(String... steps) {
    if (Scale.IS_LONG) {
      home.runGroupsAs(Runner.PROCESSES);
    }
    source.run(Arrays.copyOfRange(steps, 0, steps.length / 2));
    assertSameStructureAndRows();
    source.run(Arrays.copyOfRange(steps, steps.length / 2, steps.length));
    List.of("r1", "e1").forEach(Scale.IS_LONG ? home::kill : home::stop);
    assertSameStructureAndRows();
  }
}
