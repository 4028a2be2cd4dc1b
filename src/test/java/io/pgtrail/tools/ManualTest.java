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
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class ManualTest {
  private static final Pattern LINK = Pattern.compile("]\\(([\\w./-]*)(?:#([^)\\s]+))?\\)");
  private static final Pattern HEADING = Pattern.compile("(?m)^#{1,6} (.+)$");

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
  void everyLinkLeadsToAFileAndToItsHeading() throws IOException {
    List<Path> pages = new ArrayList<>(List.of(Path.of("./README.md")));
    Home.list(Path.of("docs")).stream()
        .filter(file -> file.toString().endsWith(".md"))
        .forEach(pages::add);
    List<String> broken = new ArrayList<>();
    int anchors = 0;
    for (Path page : pages) {
      for (MatchResult link : LINK.matcher(Files.readString(page)).results().toList()) {
        Path file = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
        String anchor = link.group(2);
        anchors += anchor == null ? 0 : 1;
        if (!Files.exists(file) || (anchor != null && !anchorsOf(file).contains(anchor))) {
          broken.add(page + ": " + link.group());
        }
      }
    }
    assertThat(broken).isEmpty();
    assertThat(anchors).as("links to headings").isPositive();
  }

  /** Names the headings as GitHub does, which numbers those that repeat. */
  private static Set<String> anchorsOf(Path page) throws IOException {
    Set<String> anchors = new HashSet<>();
    String prose = Files.readString(page).replaceAll("(?ms)^```.*?^```", "");
    for (MatchResult heading : HEADING.matcher(prose).results().toList()) {
      String name =
          heading
              .group(1)
              .strip()
              .toLowerCase(Locale.ROOT)
              .replaceAll("[^\\p{L}\\p{N}_ -]", "")
              .replace(' ', '-');
      String anchor = name;
      for (int repeat = 1; !anchors.add(anchor); repeat++) {
        anchor = name + "-" + repeat;
      }
    }
    return anchors;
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
