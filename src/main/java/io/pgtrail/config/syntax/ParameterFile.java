package io.pgtrail.config.syntax;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A parameter file, with the home and the environment in which it is read.
 *
 * @param home where relative paths start
 * @param text statements to use instead of the file's content; null to read the file
 * @param confinement null unless a remote operator has written it
 */
public record ParameterFile(
    Path path,
    Path home,
    Map<String, String> environment,
    @Nullable String text,
    @Nullable Confinement confinement) {
  public ParameterFile(Path path, Path home, Map<String, String> environment) {
    this(path, home, environment, null, null);
  }

  /**
   * Statements that have come from another home. They can neither include a file nor read a
   * variable.
   */
  public static ParameterFile received(String name, String text) {
    return new ParameterFile(Path.of(name), Path.of("/"), Map.of(), text, null);
  }

  List<Statement> statements() throws IOException {
    return Statement.split(
        text == null
            ? Preprocessor.read(this)
            : text.lines()
                .map(line -> new Preprocessor.Located(start(), Line.scan(line, 1)))
                .toList());
  }

  /** The file's first line, for errors about the file as a whole. */
  public Location start() {
    return new Location((path.startsWith(home) ? home.relativize(path) : path).toString(), 1);
  }

  /**
   * Guesses the group's kind from the statements, for a file whose group has not been added yet.
   */
  public boolean isForReplicat() throws IOException {
    return statements().stream()
        .map(statement -> Words.ofCommand(statement.text()).peek().toUpperCase(Locale.ROOT))
        .filter(Set.of("EXTRACT", "REPLICAT", "TABLE", "MAP")::contains)
        .findFirst()
        .filter(Set.of("REPLICAT", "MAP")::contains)
        .isPresent();
  }
}
