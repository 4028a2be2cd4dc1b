package io.pgtrail.runtime.home;

import io.pgtrail.config.Globals;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.encryption.Wallet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The directory that an installation lives in. Relative paths anywhere are relative to it. */
public record Home(Path root, Map<String, String> environment) {
  public static final List<String> SUBDIRECTORIES =
      List.of("conf", "dirchk", "dircrd", "dirdat", "dirpcs", "dirrpt");

  private static final List<String> PARAMETER_DIRECTORIES = List.of("conf", "dirprm");

  public Home {
    root = root.toAbsolutePath().normalize();
  }

  /** Returns this home as a process sees it that does not have the variable. */
  public Home without(String variable) {
    Map<String, String> others = new HashMap<>(environment);
    others.remove(variable);
    return new Home(root, others);
  }

  public Path resolve(String path) {
    return root.resolve(path).normalize();
  }

  /** The path as the operator would type it: relative, if it is inside the home. */
  public String shorten(Path path) {
    return (path.startsWith(root) ? root.relativize(path) : path).toString();
  }

  public Trail trail(String path) {
    return new Trail(resolve(path), wallet());
  }

  public Wallet wallet() {
    return new Wallet(() -> resolve(globals().walletDirectory()));
  }

  public Path checkpointFile(GroupName group, String extension) {
    return resolve("dirchk/" + group + "." + extension);
  }

  public Path processFile(GroupName group, String extension) {
    return resolve("dirpcs/" + group + "." + extension);
  }

  public Path reportFile(GroupName group, String extension) {
    return resolve("dirrpt/" + group + "." + extension);
  }

  /** Returns the directory for files that last a moment, since a service may have no other. */
  public Path temporaryDirectory() throws IOException {
    return Files.createDirectories(resolve("dirtmp"));
  }

  public Path errorLog() {
    return resolve("ggserr.log");
  }

  /**
   * The group's parameter file, in whatever case it is spelt; if there is none, where it belongs.
   */
  public Path parameterPath(GroupName group) throws IOException {
    for (String directory : PARAMETER_DIRECTORIES) {
      Path usual = resolve(directory + "/" + group.lowerCase() + ".prm");
      if (Files.exists(usual)) {
        return usual;
      }
      for (Path file : list(resolve(directory))) {
        if (String.valueOf(file.getFileName()).equalsIgnoreCase(group + ".prm")) {
          return file;
        }
      }
    }
    return resolve("conf/" + group.lowerCase() + ".prm");
  }

  /** Fails if the file is missing. */
  public ParameterFile parameterFile(Path path) {
    if (!Files.isRegularFile(path)) {
      throw new Fault(
          Code.BAD_PARAMETER,
          "The parameter file " + path + " does not exist.",
          "Write it; conf/ of the distribution has commented samples.");
    }
    return new ParameterFile(path, root, environment);
  }

  public Path globalsPath() {
    return Stream.of("GLOBALS", "conf/GLOBALS")
        .map(this::resolve)
        .filter(Files::exists)
        .findFirst()
        .orElse(resolve("GLOBALS"));
  }

  public Globals globals() throws IOException {
    return Files.exists(globalsPath())
        ? Globals.read(parameterFile(globalsPath()))
        : Globals.DEFAULTS;
  }

  /** The entries of a directory, sorted; none if it does not exist. */
  public static List<Path> list(Path directory) throws IOException {
    if (!Files.isDirectory(directory)) {
      return List.of();
    }
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.sorted().toList();
    }
  }

  @Override
  public String toString() {
    return root.toString();
  }
}
