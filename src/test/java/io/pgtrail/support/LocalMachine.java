package io.pgtrail.support;

import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs a server from {@link PostgresBinaries}. PostgreSQL refuses root, so root runs it as nobody.
 */
final class LocalMachine implements Machine {
  private static final String UNPRIVILEGED = "nobody";
  private static final boolean IS_ROOT = "root".equals(System.getProperty("user.name"));

  private final Path directory = Scratch.directory("pgtrail-pg-");
  private final int port = Scratch.freePort();

  private final Path binaries;

  LocalMachine(Path binaries) {
    this.binaries = binaries;
    handOver(directory);
  }

  @Override
  public String directory() {
    return directory.toString();
  }

  @Override
  public int listenPort() {
    return port;
  }

  @Override
  public String listenAddress() {
    return "127.0.0.1";
  }

  @Override
  public int port() {
    return port;
  }

  @Override
  public String program(String name) {
    return binaries.resolve(name).toString();
  }

  @Override
  public void run(String... command) {
    Ran.of(new ProcessBuilder(asServerUser(command)).directory(directory.toFile()), "").orFail();
  }

  @Override
  public List<String> asServerUser(String... command) {
    List<String> full = new ArrayList<>();
    if (IS_ROOT) {
      full.addAll(List.of("su", UNPRIVILEGED, "-s", "/bin/sh", "-c", "exec \"$@\"", "--", "sh"));
    }
    full.addAll(List.of(command));
    return full;
  }

  @Override
  public void write(String path, String content) {
    Scratch.unchecked(
        () ->
            Files.setPosixFilePermissions(
                Files.writeString(Path.of(path), content),
                PosixFilePermissions.fromString("rw-------")));
    handOver(Path.of(path));
  }

  private static void handOver(Path path) {
    if (IS_ROOT) {
      Scratch.unchecked(
          () ->
              Files.setOwner(
                  path,
                  path.getFileSystem()
                      .getUserPrincipalLookupService()
                      .lookupPrincipalByName(UNPRIVILEGED)));
    }
  }

  @Override
  public void close() {
    Scratch.delete(directory);
  }
}
