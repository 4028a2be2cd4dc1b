package io.pgtrail.command.catalog;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.admin.monitor.Monitor;
import io.pgtrail.admin.setup.TrailAdmin;
import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.GroupName;
import io.pgtrail.trail.Trail;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The commands for the trails of Extracts and pumps. An instance holds the arguments of one. */
final class TrailCommands {
  static final List<Command> COMMANDS =
      Stream.concat(
              commands("EXTTRAIL", "an Extract or a pump a trail in this home"),
              commands("RMTTRAIL", "a pump a trail in the home of its RMTHOST"))
          .toList();

  private final String keyword;
  private final String path;
  private @Nullable GroupName group;
  private @Nullable Integer megabytes;
  private int sequence;

  private TrailCommands(String keyword, Words words) {
    this.keyword = keyword;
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

  private static Stream<Command> commands(String keyword, String what) {
    return Stream.of(
        new Command(
            "ADD " + keyword,
            "path, EXTRACT name [, MEGABYTES n] [, SEQNO n]",
            "Gives %s, which rolls to a new file at n megabytes (%s)."
                .formatted(what, TrailAdmin.DEFAULT_MEGABYTES),
            Policy.CHANGE,
            words -> new TrailCommands(keyword, words).add(words)),
        new Command(
            "ALTER " + keyword,
            "path, EXTRACT name, MEGABYTES n",
            "Changes the size of a stopped group's trail files.",
            Policy.CHANGE,
            words -> new TrailCommands(keyword, words).alter(words)),
        new Command(
            "DELETE " + keyword,
            "path [, EXTRACT name]",
            "Takes a trail from a stopped group. Its files stay.",
            Policy.REMOVAL,
            words -> new TrailCommands(keyword, words)::delete),
        new Command(
            "INFO " + keyword,
            "path",
            "Shows where trails end. The path may have wildcards.",
            Policy.QUERY,
            TrailCommands::info));
  }

  private Action add(Words words) {
    GroupName writer = requireGroup(words);
    boolean remote = keyword.equals("RMTTRAIL");
    int size = requireNonNullElse(megabytes, TrailAdmin.DEFAULT_MEGABYTES);
    return session ->
        session.show(
            session.admin().trails().add(writer, path, remote, size, sequence),
            keyword + " added.");
  }

  private Action alter(Words words) {
    if (megabytes == null) {
      throw words.unexpected("MEGABYTES");
    }
    int size = megabytes;
    GroupName writer = requireGroup(words);
    return session ->
        session.show(session.admin().trails().resize(writer, path, size), keyword + " altered.");
  }

  private void delete(Session session) throws IOException {
    session.show(
        session.admin().trails().delete(group, path), "Deleted " + keyword + " " + path + ".");
  }

  private GroupName requireGroup(Words words) {
    if (group == null) {
      throw words.unexpected("EXTRACT and the group's name");
    }
    return group;
  }

  private static Action info(Words words) {
    String pattern = words.atEnd() ? "*" : words.word("a trail").replace('\\', '/');
    return session -> {
      List<Monitor.TrailView> trails = session.admin().monitor().trails(pattern);
      trails.forEach(trail -> session.show(trail, "\n" + InfoText.trail(trail)));
      if (trails.isEmpty()) {
        session.output().say("No group writes a trail that matches " + pattern + ".");
      }
    };
  }
}
