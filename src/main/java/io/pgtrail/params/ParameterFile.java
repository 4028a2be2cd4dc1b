package io.pgtrail.params;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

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
}
