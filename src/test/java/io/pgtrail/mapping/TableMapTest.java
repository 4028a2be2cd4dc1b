package io.pgtrail.mapping;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.support.Samples;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TableMapTest {
  @TempDir Path directory;

  private TableMap map(String text) throws IOException {
    return new TableMap(
        ReplicatParameters.read(Samples.parameterFile(directory, text), "g"), "shop", "pgtrail");
  }

  private static List<String> targets(TableMap map, String table, String... ancestors) {
    return map.routes(Samples.table(1, table, ancestors)).stream()
        .map(
            routes ->
                routes.stream().map(route -> route.target().toString()).collect(joining(" or ")))
        .toList();
  }

  @Test
  void everyMatchingMapFiresInTheFilesOrder() throws IOException {
    TableMap map =
        map(
            "MAP a.t?, TARGET b.old_*;\nMAP A.T1, TARGET c.\"X\";\nMAP other.a.*, TARGET d.*;\nMAP shop.a.t1, TARGET e.*;\nMAPEXCLUDE a.t2");
    assertThat(targets(map, "a.t1")).containsExactly("b.old_t1", "c.\"X\"", "e.t1");
    assertThat(targets(map, "a.t2")).isEmpty();
    assertThat(targets(map, "a.t10")).isEmpty();
    assertThat(targets(map, "a.\"T1\"")).isEmpty();
  }

  @Test
  void wildcardsNeverMatchOurOwnSchema() throws IOException {
    assertThat(targets(map("MAP *.*, TARGET *.*;"), "pgtrail.checkpoint")).isEmpty();
  }

  @Test
  void aPartitionGoesByItsOwnNameOrElseByThoseAboveIt() throws IOException {
    assertThat(targets(map("MAP a.*, TARGET b.*;\nMAP a.p, TARGET c.flat;"), "a.p1", "a.p"))
        .containsExactly("b.p1 or b.p", "c.flat");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      MAP a.*, TARGET w.*; MAP b.*, TARGET w.*; | b.t
      MAP a.t, TARGET w.t; MAP b.u, TARGET w.t; | b.u
      MAP a.*, TARGET w.t; | a.*
      MAP a.t, TARGET w.t; MAP a.*, TARGET w.*; |
      MAP a.t, TARGET w.u; MAP w.*, TARGET w.*; |
      MAP a.*, TARGET w.*; MAP b.*, TARGET w.*; MAPEXCLUDE b.t |
      MAP *.*, TARGET *.*; |
      """)
  void knowsWhenSeveralSourcesFeedATarget(String text, String feeder) throws IOException {
    TableMap map = map(text);
    TableDefinition table = Samples.table(1, "a.t");
    String found = map.otherFeeder(map.routes(table).get(0).get(0), table.lineage());
    assertThat(found == null ? null : found.split(" ", 2)[0]).isEqualTo(feeder);
  }
}
