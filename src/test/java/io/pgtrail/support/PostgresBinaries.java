package io.pgtrail.support;

import io.pgtrail.runtime.home.Home;
import java.io.BufferedInputStream;
import java.io.File;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.tukaani.xz.XZInputStream;

/**
 * Finds initdb, pg_ctl and postgres: in PG_BIN, else in the newest installation, else in the
 * archive that Maven has fetched. PG_BIN=bundled insists on that archive.
 */
final class PostgresBinaries {
  private static final int OLDEST = 14;

  private static Path found;
  private static Path unpacked;

  private PostgresBinaries() {}

  static synchronized Path directory() {
    if (found == null) {
      String given = System.getenv().getOrDefault("PG_BIN", "");
      found =
          switch (given) {
            case "" -> installed().orElseGet(PostgresBinaries::unpack);
            default -> named(given);
          };
    }
    return found;
  }

  static Path named(String given) {
    return given.equals("bundled") ? unpack() : Path.of(given);
  }

  static Path atLeast(int version) {
    return version(directory()) >= version ? directory() : unpack();
  }

  /** What has to be removed once the servers are gone. */
  static synchronized Optional<Path> temporaryDirectory() {
    return Optional.ofNullable(unpacked);
  }

  private static Optional<Path> installed() {
    Stream<Path> onPath =
        Arrays.stream(System.getenv("PATH").split(File.pathSeparator, -1)).map(Path::of);
    Stream<Path> versioned =
        Stream.of("/usr/lib/postgresql", "/usr", "/opt/homebrew/opt", "/usr/local/opt")
            .flatMap(parent -> Scratch.unchecked(() -> Home.list(Path.of(parent))).stream())
            .map(version -> version.resolve("bin"));
    return Stream.concat(onPath, versioned)
        .filter(
            bin ->
                Stream.of("initdb", "pg_ctl", "postgres")
                    .allMatch(program -> Files.isExecutable(bin.resolve(program))))
        .filter(bin -> version(bin) >= OLDEST)
        .max(
            Comparator.comparingInt(PostgresBinaries::version)
                .thenComparing(bin -> Files.isExecutable(bin.resolve("pg_dump"))));
  }

  private static int version(Path bin) {
    Matcher number =
        Pattern.compile("\\d+")
            .matcher(
                Ran.of(new ProcessBuilder(bin.resolve("postgres").toString(), "--version"), "")
                    .output());
    return number.find() ? Integer.parseInt(number.group()) : 0;
  }

  /** Into a temporary directory, as the server's user may not be able to enter the checkout. */
  private static synchronized Path unpack() {
    if (unpacked != null) {
      return unpacked.resolve("bin");
    }
    Path root = Scratch.directory("pgtrail-binaries-");
    unpacked = root;
    Scratch.atExit(() -> Scratch.delete(root));
    return Scratch.unchecked(
        () -> {
          Files.setPosixFilePermissions(root, PosixFilePermissions.fromString("rwxr-xr-x"));
          try (TarArchiveInputStream tar =
              new TarArchiveInputStream(new XZInputStream(new BufferedInputStream(archive())))) {
            for (TarArchiveEntry entry = tar.getNextEntry();
                entry != null;
                entry = tar.getNextEntry()) {
              Path file = root.resolve(entry.getName());
              Files.createDirectories(entry.isDirectory() ? file : file.getParent());
              if (entry.isSymbolicLink()) {
                Files.createSymbolicLink(file, Path.of(entry.getLinkName()));
              } else if (!entry.isDirectory()) {
                Files.copy(tar, file);
              }
            }
          }
          Ran.of(new ProcessBuilder("chmod", "-R", "a+rx", root.toString()), "").orFail();
          return root.resolve("bin");
        });
  }

  private static InputStream archive() {
    return Stream.of("linux-x86_64", "linux-arm_64", "darwin-x86_64", "darwin-arm_64")
        .map(
            platform ->
                PostgresBinaries.class.getResourceAsStream("/postgres-" + platform + ".txz"))
        .filter(Objects::nonNull)
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalStateException(
                    "No PostgreSQL is installed, and none is bundled for this platform. Set PG_BIN."));
  }
}
