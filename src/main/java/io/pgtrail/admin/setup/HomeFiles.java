package io.pgtrail.admin.setup;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.syntax.Confinement;
import io.pgtrail.config.syntax.Secrets;
import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.log.DiscardFile;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The files that VIEW and EDIT reach. What is shown of them has its passwords masked. */
public record HomeFiles(Admin admin, Home home) {
  /** Returns the file of MGR, of GLOBALS, or of a group, which need not exist yet. */
  public Path parameterPath(String name) throws IOException {
    return name.matches("(?i)(\\./)?GLOBALS")
        ? home.globalsPath()
        : admin.groups().parameterPath(groupOf(name));
  }

  /** Takes a name, or a path such as dirprm/e1.prm. */
  static GroupName groupOf(String name) {
    String bare = name.replaceFirst("(?i)^(\\./)?(conf/|dirprm/)?(\\w+)\\.prm$", "$3");
    return bare.equalsIgnoreCase("MANAGER") ? GroupName.MANAGER : new GroupName(bare);
  }

  public List<String> parameters(String name) throws IOException {
    return List.of(
        Secrets.mask(
                String.join("\n", TextInput.lines(home.parameterFile(parameterPath(name)).path())))
            .split("\n", -1));
  }

  public List<String> report(Group group) throws IOException {
    return lines(
        home.reportFile(group.name(), "rpt"),
        group.title() + " has no report, since it has never run.");
  }

  /** The whole lines of its last megabyte, for a remote operator. */
  public List<String> discards(Group group) throws IOException {
    Path file = discardFile(group);
    if (file == null || !Files.exists(file)) {
      return List.of();
    }
    new Confinement(home.root()).requirePath(file.toString(), Confinement.Use.DISCARDS);
    try (InputStream in = Files.newInputStream(file)) {
      long skipped = Math.max(0, Files.size(file) - (1 << 20));
      in.skipNBytes(skipped);
      return new String(in.readNBytes(1 << 20), UTF_8).lines().skip(skipped > 0 ? 1 : 0).toList();
    }
  }

  private @Nullable Path discardFile(Group group) throws IOException {
    return group.kind() != GroupKind.REPLICAT
        ? null
        : new DiscardFile(home, group, group.replicatParameters(home).common().discards()).path();
  }

  /** Returns when a change was last discarded, or null if the file has none of this group. */
  public @Nullable Instant lastDiscard(Group group) throws IOException {
    Path file = discardFile(group);
    Instant written =
        file == null || !Files.exists(file) || Files.size(file) == 0
            ? null
            : Files.getLastModifiedTime(file).toInstant();
    return written != null && written.isAfter(group.added()) ? written : null;
  }

  /** Returns the reports of its earlier runs, newest first. */
  public List<Path> earlierReports(Group group) {
    Path current = home.reportFile(group.name(), "rpt");
    return Stream.iterate(1, age -> age + 1)
        .map(age -> current.resolveSibling(current.getFileName() + "." + age))
        .takeWhile(Files::exists)
        .toList();
  }

  public List<String> errorLog() throws IOException {
    return lines(home.errorLog(), "Nothing has been logged in " + home + " yet.");
  }

  /** Logs roll at a size that is fine to hold in memory. */
  public static List<String> lines(Path file, String ifMissing) throws IOException {
    return Files.exists(file)
        ? new String(Files.readAllBytes(file), UTF_8).lines().toList()
        : List.of(ifMissing);
  }
}
