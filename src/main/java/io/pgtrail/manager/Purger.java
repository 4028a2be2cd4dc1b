package io.pgtrail.manager;

import io.pgtrail.config.ManagerParameters;
import io.pgtrail.config.syntax.NamePattern;
import io.pgtrail.model.Code;
import io.pgtrail.model.Notices;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.trail.Purge;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReaders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Obeys PURGEOLDEXTRACTS. Of several rules for one trail, the first counts. */
record Purger(Home home, List<ManagerParameters.Purge> rules, Notices notices) {
  void purge() throws IOException {
    for (Map.Entry<Trail, ManagerParameters.Purge> entry : trails().entrySet()) {
      ManagerParameters.Purge rule = entry.getValue();
      for (Path file :
          Purge.finishedFiles(
              entry.getKey(), rule.keptFiles(), Instant.now().minus(rule.keptFor()))) {
        notices.tell(Code.TRAIL_PURGED, "Purged " + home.shorten(file) + ".");
      }
    }
  }

  /** Lists each trail that a rule covers, with the oldest file that each reader needs. */
  String describe() throws IOException {
    List<String> lines = new ArrayList<>();
    for (Map.Entry<Trail, ManagerParameters.Purge> entry : trails().entrySet()) {
      ManagerParameters.Purge rule = entry.getValue();
      lines.add(
          "Trail %s (%s): %s files; at least %s are kept, each for %s minutes."
              .formatted(
                  home.shorten(entry.getKey().prefix()),
                  rule.trails(),
                  entry.getKey().sequences().size(),
                  rule.keptFiles(),
                  rule.keptFor().toMinutes()));
      Map<String, TrailPosition> readers = TrailReaders.all(entry.getKey());
      for (Map.Entry<String, TrailPosition> reader : readers.entrySet()) {
        String group = reader.getKey().split("\\.", 2)[0];
        lines.add("  " + group + " needs it from sequence " + reader.getValue().sequence() + ".");
      }
      if (readers.isEmpty()) {
        lines.add("  It has no reader yet, so it is kept whole.");
      }
    }
    return lines.isEmpty()
        ? "No PURGEOLDEXTRACTS covers a trail, so nothing is purged."
        : String.join("\n", lines);
  }

  private Map<Trail, ManagerParameters.Purge> trails() throws IOException {
    Map<Trail, ManagerParameters.Purge> trails = new LinkedHashMap<>();
    for (ManagerParameters.Purge rule : rules) {
      Path pattern = home.resolve(rule.trails());
      for (Path directory : directories(DurableFiles.directoryOf(pattern))) {
        Trail.in(directory).stream()
            .filter(trail -> matches(pattern, trail.prefix()) || matches(pattern, trail.file(0)))
            .forEach(trail -> trails.putIfAbsent(trail, rule));
      }
    }
    return trails;
  }

  private static List<Path> directories(Path pattern) throws IOException {
    if (NamePattern.glob(pattern.toString()).exact() != null) {
      return Files.isDirectory(pattern) ? List.of(pattern) : List.of();
    }
    List<Path> found = new ArrayList<>();
    for (Path parent : directories(DurableFiles.directoryOf(pattern))) {
      Home.list(parent).stream()
          .filter(entry -> Files.isDirectory(entry) && matches(pattern, entry))
          .forEach(found::add);
    }
    return found;
  }

  /** Compares only the file names. */
  private static boolean matches(Path pattern, Path path) {
    return NamePattern.glob(String.valueOf(pattern.getFileName()))
        .matches(String.valueOf(path.getFileName()));
  }
}
