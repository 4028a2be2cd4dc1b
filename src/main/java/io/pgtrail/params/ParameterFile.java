package io.pgtrail.params;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * A parameter file and what it is read against.
 *
 * @param home where relative paths start
 */
public record ParameterFile(Path path, Path home, Map<String, String> environment) {
  List<Statement> statements() throws IOException {
    return Statement.split(Preprocessor.read(path, home, environment));
  }

  /** The file's first line, for errors about the file as a whole. */
  public Location start() {
    return new Location((path.startsWith(home) ? home.relativize(path) : path).toString(), 1);
  }

  /** By its looks, for a file whose group has not been added yet. */
  public boolean isForReplicat() throws IOException {
    return statements().stream()
        .map(statement -> Words.ofCommand(statement.text()).peek().toUpperCase(Locale.ROOT))
        .filter(Set.of("EXTRACT", "REPLICAT", "TABLE", "MAP")::contains)
        .findFirst()
        .filter(Set.of("REPLICAT", "MAP")::contains)
        .isPresent();
  }
}
