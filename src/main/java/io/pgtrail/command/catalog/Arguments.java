package io.pgtrail.command.catalog;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.admin.setup.NewGroup;
import io.pgtrail.command.Session;
import io.pgtrail.config.syntax.Confinement;
import io.pgtrail.config.syntax.Times;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Spelling;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.StartPoint;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailPosition;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Parses the arguments that several commands share. */
final class Arguments {
  static final String GROUPS = "[EXTRACT | REPLICAT | ER] name[, name]";
  static final String GROUPS_OR_MANAGER = "{MANAGER | " + GROUPS + "}";
  static final String POSITION =
      "BEGIN {NOW | yyyy-mm-dd [hh:mm[:ss]]} | EXTSEQNO n [, EXTRBA n] | LSN x/y";

  static final GroupSelector MANAGER =
      new GroupSelector(GroupKind.MANAGER, List.of(GroupName.MANAGER.value()));

  private Arguments() {}

  static GroupName group(Words words) {
    return new GroupName(words.word("a group's name", "!;"));
  }

  /** Parses MANAGER, or an optional kind and name patterns, up to one of the given options. */
  static GroupSelector groups(Words words, String... options) {
    if (words.accept("MANAGER", "MGR")) {
      return MANAGER;
    }
    GroupKind kind = words.acceptOneOf(GroupKind.EXTRACT, GroupKind.REPLICAT);
    if (kind == null) {
      words.accept("ER");
    }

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
      patterns.add(name.equalsIgnoreCase("ALL") ? "*" : name);
    } while (!words.atEnd()
        && !words.peek().startsWith("!")
        && Arrays.stream(options).noneMatch(words.peek().replace("!", "")::equalsIgnoreCase));
    return new GroupSelector(kind, patterns);
  }

  /** Returns null if no {@link #POSITION} comes next. */
  static @Nullable StartPoint position(Words words) {
    if (words.accept("BEGIN")) {
      return words.accept("NOW")
          ? StartPoint.now()
          : StartPoint.at(
              Times.instant(
                  words,
                  "NOW, or a date and a time",
                  "Write BEGIN NOW, or BEGIN 2026-01-31 14:30:00."));
    }
    if (words.accept("LSN")) {
      return StartPoint.at(words.lsn());
    }
    long rba = words.accept("EXTRBA") ? words.number("EXTRBA", 0, Long.MAX_VALUE) : -1;
    if (!words.accept("EXTSEQNO")) {
      if (rba >= 0) {
        throw words.unexpected("EXTSEQNO, the file that the RBA is in");
      }
      return null;
    }
    int sequence = words.integer("EXTSEQNO", 0, Trail.LAST_SEQUENCE);
    return StartPoint.at(
        new TrailPosition(
            sequence,
            words.accept("EXTRBA") ? words.number("EXTRBA", 0, Long.MAX_VALUE) : Math.max(0, rba)));
  }

  /** Returns the password that was typed in the command, or else asks for one. */
  static String password(@Nullable String typed, Session session) {
    String password = typed != null ? typed : session.prompts().password();
    if (password == null) {
      throw new Fault(
          Code.BAD_COMMAND,
          "There is no password.",
          "Add PASSWORD, or run this on a terminal, which asks for it.");
    }
    return password;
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

    /** Consumes the next option if it is a shared one, and returns whether it was. */
    boolean accept(Words words) {
      StartPoint position = position(words);
      if (position != null) {
        start = position;
      } else if (words.accept("DESC", "DESCRIPTION")) {
        description = words.word("a description in quotes");
      } else if (words.accept("PARAMS")) {
        parameterFile = words.pathText("a parameter file", Confinement.Use.PARAMETERS);
      } else if (words.accept("REPORT")) {
        words.word("a report file");
        words.note("REPORT has no effect: reports are in dirrpt.");
      } else {
        return false;
      }
      return true;
    }

    NewGroup build() {
      return new NewGroup(name, description, parameterFile, start);
    }
  }
}
