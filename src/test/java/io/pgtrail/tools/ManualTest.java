package io.pgtrail.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.Globals;
import io.pgtrail.config.ManagerParameters;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.model.Code;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ManualTest {
  @Test
  void theGeneratedPagesAreCurrent() {
    Manual.pages()
        .forEach(
            (file, text) ->
                assertThat(file).as("run scripts/manual").content(UTF_8).isEqualTo(text));
  }

  @Test
  void noTwoMessagesShareACode() {
    assertThat(Arrays.stream(Code.values()).map(Code::id)).doesNotHaveDuplicates();
  }

  @Test
  void everyLinkLeadsToAFile() throws IOException {
    for (Path page :
        Stream.concat(
                Stream.of(Path.of("./README.md")),
                Home.list(Path.of("docs")).stream()
                    .filter(file -> file.toString().endsWith(".md"))
                    .toList()
                    .stream())
            .toList()) {
      Pattern.compile("]\\(([\\w./-]+)[#)]")
          .matcher(Files.readString(page))
          .results()
          .forEach(
              link ->
                  assertThat(page.resolveSibling(link.group(1))).as("a link in " + page).exists());
    }
  }

  @Test
  void theSamplesAreValid() throws IOException {
    Home home = new Home(Path.of(""), Map.of());
    assertThat(
            ExtractParameters.read(home.parameterFile(Path.of("conf/extract.prm.sample")), "e1")
                .tables())
        .hasSize(1);
    assertThat(
            ExtractParameters.read(home.parameterFile(Path.of("conf/pump.prm.sample")), "p1")
                .host())
        .isNotNull();
    assertThat(
            ReplicatParameters.read(home.parameterFile(Path.of("conf/replicat.prm.sample")), "r1")
                .maps())
        .hasSize(1);
    assertThat(ManagerParameters.read(home.parameterFile(Path.of("conf/mgr.prm.sample"))).purges())
        .hasSize(1);
    assertThat(Globals.read(home.parameterFile(Path.of("conf/GLOBALS.sample"))).schema())
        .isEqualTo("pgtrail");
  }
}
