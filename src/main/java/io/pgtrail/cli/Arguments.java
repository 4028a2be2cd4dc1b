package io.pgtrail.cli;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.admin.NewGroup;
import io.pgtrail.fault.Spelling;
import io.pgtrail.home.GroupKind;
import io.pgtrail.home.GroupName;
import io.pgtrail.home.StartPoint;
import io.pgtrail.params.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The parts of commands that several share. */
final class Arguments {
  static final String GROUPS = "[EXTRACT | REPLICAT | ER] name[, name]";

  private Arguments() {}

  static GroupName group(Words words) {
    return new GroupName(words.word("a group's name", "!;"));
  }

  /**
   * An optional kind, then names with wildcards, up to the end or to one of the command's options.
   */
  static GroupSelector groups(Words words, String... options) {
    GroupKind kind =
        words.accept("EXTRACT")
            ? GroupKind.EXTRACT
            : words.accept("REPLICAT") ? GroupKind.REPLICAT : null;
    if (kind == null) {
      words.accept("ER");
    }
    return groups(kind, words, options);
  }

  static GroupSelector groups(@Nullable GroupKind kind, Words words, String... options) {
    List<String> patterns = new ArrayList<>();
    do {
      String name = words.word("a group's name", "!;");
      List<String> meant =
          patterns.isEmpty() || name.length() < 5
              ? List.of()
              : Spelling.nearMatches(name, List.of(options));
      if (!meant.isEmpty()) {
        throw words.error(
            name + " is not an option of this command.", "Did you mean " + meant.get(0) + "?");
      }
      patterns.add(name);
    } while (!words.atEnd()
        && !words.peek().startsWith("!")
        && Arrays.stream(options).noneMatch(words.peek().replace("!", "")::equalsIgnoreCase));
    return new GroupSelector(kind, patterns);
  }

  /** The options of ADD that all groups have. */
  static final class NewGroupOptions {
    private final GroupName name;
    private @Nullable String description;
    private @Nullable String parameterFile;
    private @Nullable StartPoint start;

    NewGroupOptions(Words words) {
      name = group(words);
    }

    /** Takes the next option if it is one of them. */
    boolean accept(Words words) {
      if (words.accept("DESC", "DESCRIPTION")) {
        description = words.word("a description in quotes");
      } else if (words.accept("PARAMS")) {
        parameterFile = words.pathText("a parameter file");
      } else {
        return false;
      }
      return true;
    }

    void startAt(StartPoint point) {
      start = point;
    }

    NewGroup build() {
      return new NewGroup(name, description, parameterFile, start);
    }
  }
}
