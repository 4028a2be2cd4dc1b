package io.pgtrail.command.catalog;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.admin.monitor.Monitor;
import io.pgtrail.admin.setup.TrailAdmin;
import io.pgtrail.command.Command;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.trail.Trail;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The commands for the trails of Extracts and pumps. */
final class TrailCommands {
  static final List<Command> COMMANDS =
      Stream.concat(
              commands("EXTTRAIL", "an Extract or a pump a trail in this home"),
              commands("RMTTRAIL", "a pump a trail in the home of its RMTHOST"))
          .toList();

  private TrailCommands() {}

  private static Stream<Command> commands(String keyword, String what) {
    return Stream.of(
        new Command(
            "ADD " + keyword,
            "path, EXTRACT name [, MEGABYTES n] [, SEQNO n]",
            "Gives "
                + what
                + ", which rolls to a new file at n megabytes ("
                + TrailAdmin.DEFAULT_MEGABYTES
                + ").",
            Policy.CHANGE,
            (words, session) -> {
              Options options = new Options(words);
              Group group =
                  session
                      .admin()
                      .trails()
                      .add(
                          options.requireGroup(words),
                          options.path,
                          keyword.equals("RMTTRAIL"),
                          requireNonNullElse(options.megabytes, TrailAdmin.DEFAULT_MEGABYTES),
                          options.sequence);
              session.output().show(group, keyword + " added.");
            }),
        new Command(
            "ALTER " + keyword,
            "path, EXTRACT name, MEGABYTES n",
            "Changes the size of a stopped group's trail files.",
            Policy.CHANGE,
            (words, session) -> {
              Options options = new Options(words);
              if (options.megabytes == null) {
                throw words.unexpected("MEGABYTES");
              }
              session
                  .output()
                  .show(
                      session
                          .admin()
                          .trails()
                          .resize(options.requireGroup(words), options.path, options.megabytes),
                      keyword + " altered.");
            }),
        new Command(
            "DELETE " + keyword,
            "path [, EXTRACT name]",
            "Takes a trail from a stopped group. Its files stay.",
            Policy.REMOVAL,
            (words, session) -> {
              Options options = new Options(words);
              session
                  .output()
                  .show(
                      session.admin().trails().delete(options.group, options.path),
                      "Deleted " + keyword + " " + options.path + ".");
            }),
        new Command(
            "INFO " + keyword,
            "path",
            "Shows where trails end. The path may have wildcards.",
            Policy.QUERY,
            TrailCommands::info));
  }

  private static void info(Words words, Session session) throws IOException {
    String pattern = words.atEnd() ? "*" : words.word("a trail").replace('\\', '/');
    words.end();
    List<Monitor.TrailView> trails = session.admin().monitor().trails(pattern);
    trails.forEach(trail -> session.output().show(trail, "\n" + InfoText.trail(trail)));
    if (trails.isEmpty()) {
      session.output().say("No group writes a trail that matches " + pattern + ".");
    }
  }

  private static final class Options {
    final String path;
    @Nullable GroupName group;
    @Nullable Integer megabytes;
    int sequence;

    Options(Words words) {
      path = words.pathText("a trail, such as dirdat/aa");
      while (!words.atEnd()) {
        if (words.accept("EXTRACT")) {
          group = Arguments.group(words);
        } else if (words.accept("MEGABYTES")) {
          megabytes = words.integer("MEGABYTES", 1, TrailAdmin.MAX_MEGABYTES);
        } else if (words.accept("SEQNO")) {
          sequence = words.integer("SEQNO", 0, Trail.LAST_SEQUENCE / 2);
        } else {
          words.end();
        }
      }
    }

    GroupName requireGroup(Words words) {
      if (group == null) {
        throw words.unexpected("EXTRACT and the group's name");
      }
      return group;
    }
  }
}
