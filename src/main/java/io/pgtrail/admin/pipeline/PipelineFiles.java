package io.pgtrail.admin.pipeline;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.manager.Manager;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * The files that a set-up writes for a pipeline. A copy of each parameter file as it was written
 * stays in dirchk, by which a removal knows whether somebody has edited it.
 */
record PipelineFiles(
    Home home, GroupName name, GroupName extract, GroupName replicat, String trail) {
  /** Begins a line that has the heading of a change of tables whose load has not ended. */
  static final String INCOMPLETE = "-- Not complete: ";

  private static final DateTimeFormatter STAMP =
      DateTimeFormatter.ofPattern("yyyyMMdd-HHmmss").withZone(ZoneId.systemDefault());

  private Path original(GroupName group) {
    return home.checkpointFile(group, "written");
  }

  void write(GroupName group, String text) throws IOException {
    DurableFiles.publish(original(group), text.getBytes(UTF_8));
    DurableFiles.publish(home.parameterPath(group), text.getBytes(UTF_8));
  }

  /** Returns none if the file does not exist. */
  List<String> lines(GroupName group) throws IOException {
    Path file = home.parameterPath(group);
    return Files.exists(file) ? TextInput.lines(file) : List.of();
  }

  /**
   * Changes a file, and leaves it edited or unedited as it was. Returns whether anything changed.
   */
  boolean change(GroupName group, Consumer<List<String>> edit) throws IOException {
    List<String> lines = new ArrayList<>(lines(group));
    edit.accept(lines);
    if (lines.equals(lines(group))) {
      return false;
    }
    byte[] text = (String.join("\n", lines) + "\n").getBytes(UTF_8);
    Path file = home.parameterPath(group);
    if (!isEdited(group)) {
      DurableFiles.publish(original(group), text);
    }
    DurableFiles.publish(
        file, text, PosixFilePermissions.asFileAttribute(Files.getPosixFilePermissions(file)));
    return true;
  }

  /** A file of which there is no copy may have been edited, and counts so. */
  boolean isEdited(GroupName group) throws IOException {
    Path file = home.parameterPath(group);
    return Files.exists(file)
        && (!Files.exists(original(group)) || Files.mismatch(file, original(group)) >= 0);
  }

  /**
   * Returns the last complete choice, and then those that were begun since. There is none if the
   * Extract's file is missing, or is none that a set-up has written.
   */
  List<PipelineChoice> choices() throws IOException {
    List<String> lines = lines(extract);
    PipelineChoice complete = PipelineChoice.ofHeading(lines.stream().findFirst().orElse(""));
    if (complete == null) {
      return List.of();
    }
    Stream<PipelineChoice> begun =
        lines.stream()
            .filter(line -> line.startsWith(INCOMPLETE))
            .flatMap(
                line ->
                    Stream.ofNullable(PipelineChoice.ofHeading(line.replace(INCOMPLETE, "-- "))));
    return Stream.concat(Stream.of(complete), begun).toList();
  }

  Path managerPath() {
    return Manager.pipelineDirectory(home).resolve(name.lowerCase() + ".prm");
  }

  String managerText() {
    return """
        -- Manager keeps the pipeline %1$s by these rules.
        AUTOSTART EXTRACT %2$s
        AUTOSTART REPLICAT %3$s
        AUTORESTART EXTRACT %2$s, %5$s
        AUTORESTART REPLICAT %3$s, %5$s
        PURGEOLDEXTRACTS %4$s
        """
        .formatted(
            name.lowerCase(), extract, replicat, trail, "RETRIES 3, WAITSECONDS 2, RESETMINUTES 5");
  }

  /**
   * Has Manager start and restart the groups and purge their trail, by rules that may be edited.
   */
  void handToManager() throws IOException {
    if (!Files.exists(managerPath())) {
      DurableFiles.publish(managerPath(), managerText().getBytes(UTF_8));
    }
  }

  boolean isManagerFileEdited() throws IOException {
    return Files.exists(managerPath())
        && !Arrays.equals(Files.readAllBytes(managerPath()), managerText().getBytes(UTF_8));
  }

  /** Ends Manager's care, before the groups are stopped. */
  void takeFromManager() throws IOException {
    remove(managerPath(), isManagerFileEdited());
  }

  /** Deletes the parameter files, and renames those that were edited. */
  void remove() throws IOException {
    for (GroupName group : List.of(replicat, extract)) {
      remove(home.parameterPath(group), isEdited(group));
      DurableFiles.delete(original(group));
    }
  }

  private static void remove(Path file, boolean isEdited) throws IOException {
    if (isEdited) {
      Files.move(
          file,
          file.resolveSibling(file.getFileName() + "." + STAMP.format(Instant.now())),
          StandardCopyOption.REPLACE_EXISTING);
    }
    DurableFiles.delete(file);
  }
}
