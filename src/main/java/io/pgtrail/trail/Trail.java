package io.pgtrail.trail;

import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.trail.encryption.Wallet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Names the files of one trail: {@code dirdat/aa} has {@code dirdat/aa000000000} and so on. Two
 * trails with one prefix are equal, whichever wallet they look for their keys in.
 */
public record Trail(Path prefix, Wallet wallet) {
  public static final int LAST_SEQUENCE = 999_999_999;

  private static final int DIGITS = 9;

  private static final Pattern FILE = Pattern.compile("(.+)\\d{" + DIGITS + "}");
  private static final Pattern END = Pattern.compile("\\.(.+)\\.end");

  public Trail(Path prefix) {
    this(prefix, Wallet.NONE);
  }

  public Trail with(Wallet other) {
    return new Trail(prefix, other);
  }

  /**
   * Returns the trail that a file belongs to by its name, or null if it is not named as a trail
   * file.
   */
  public static @Nullable Trail of(Path file) {
    return named(file, FILE);
  }

  /** The trails in a directory that a writer has begun. */
  public static List<Trail> in(Path directory) throws IOException {
    try (Stream<Path> files = Files.list(directory)) {
      return files.sorted().map(file -> named(file, END)).filter(Objects::nonNull).toList();
    }
  }

  private static @Nullable Trail named(Path file, Pattern naming) {
    Matcher name = naming.matcher(String.valueOf(file.getFileName()));
    return name.matches() ? new Trail(file.resolveSibling(name.group(1))) : null;
  }

  /** The checkpoint of a trail that a pump fills. */
  public Path checkpointFile() {
    return companion("checkpoint");
  }

  public Path file(int sequence) {
    String number = Integer.toString(sequence);
    return prefix.resolveSibling(
        name() + "0".repeat(Math.max(0, DIGITS - number.length())) + number);
  }

  /** The numbers of the files that exist, ascending. */
  public List<Integer> sequences() throws IOException {
    if (!Files.isDirectory(directory())) {
      return List.of();
    }
    Pattern numbered = Pattern.compile(Pattern.quote(name()) + "(\\d{" + DIGITS + "})");
    try (Stream<Path> files = Files.list(directory())) {
      return files
          .map(file -> numbered.matcher(String.valueOf(file.getFileName())))
          .filter(Matcher::matches)
          .map(match -> Integer.valueOf(match.group(1)))
          .sorted()
          .toList();
    }
  }

  /** Removes all its files. Nobody may be writing or reading it. */
  public void delete() throws IOException {
    for (int sequence : sequences()) {
      DurableFiles.delete(file(sequence));
    }
    clearEnd();
    DurableFiles.delete(companion("lock"));
  }

  /** Forgets how far an earlier trail of this name got, whose files are gone. */
  public void clearEnd() throws IOException {
    DurableFiles.delete(companion("end"));
    DurableFiles.delete(WrittenEnd.file(this));
    DurableFiles.delete(checkpointFile());
  }

  /** Describes a position in a form such as "file dirdat/aa000000003, RBA 1200". */
  public String describe(TrailPosition position) {
    return "file " + file(position.sequence()) + ", RBA " + position.rba();
  }

  public Path directory() {
    return DurableFiles.directoryOf(prefix);
  }

  /**
   * Names a file that belongs to the trail and holds no records. It is hidden, so that the pattern
   * aa* matches only data.
   */
  Path companion(String purpose) {
    return prefix.resolveSibling("." + name() + "." + purpose);
  }

  private String name() {
    return String.valueOf(prefix.getFileName());
  }

  @Override
  public String toString() {
    return prefix.toString();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Trail that && prefix.equals(that.prefix);
  }

  @Override
  public int hashCode() {
    return prefix.hashCode();
  }
}
