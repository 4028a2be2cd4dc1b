package io.pgtrail.cli;

import io.pgtrail.command.Command;
import io.pgtrail.command.CommandTable;
import io.pgtrail.command.Session;
import io.pgtrail.model.Fault;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.jline.reader.Candidate;
import org.jline.reader.Completer;
import org.jline.reader.LineReader;
import org.jline.reader.ParsedLine;

/** Completes keywords from the command table, group names, and the tables of the DBLOGIN. */
final class Completion implements Completer {
  private static final Pattern KEYWORD = Pattern.compile("\\b[A-Z]{2,}\\b");
  private static final Set<String> BEFORE_A_TABLE = Set.of("TRANDATA", "TABLE", "TOTALSONLY");

  private final Session session;

  Completion(Session session) {
    this.session = session;
  }

  @Override
  public void complete(LineReader reader, ParsedLine line, List<Candidate> candidates) {
    List<String> before =
        line.words().subList(0, line.wordIndex()).stream()
            .map(word -> word.replace(",", "").toUpperCase(Locale.ROOT))
            .toList();
    try {
      after(before).forEach(word -> candidates.add(new Candidate(word)));
    } catch (IOException | Fault nothingToOffer) {
      // Completion stays silent, because running the command will report the error.
    }
  }

  Set<String> after(List<String> before) throws IOException {
    if (!before.isEmpty() && BEFORE_A_TABLE.contains(before.get(before.size() - 1))) {
      return new TreeSet<>(session.admin().trandata().tableNames());
    }
    List<String> typed =
        !before.isEmpty() && before.get(0).equals("HELP")
            ? before.subList(1, before.size())
            : before;
    Set<String> words = new TreeSet<>();
    Command meant = null;
    for (Command command : CommandTable.commands()) {
      List<String> name = List.of(command.name().split(" "));
      if (typed.size() < name.size() && name.subList(0, typed.size()).equals(typed)) {
        words.add(name.get(typed.size()));
      } else if (typed.size() >= name.size()
          && typed.subList(0, name.size()).equals(name)
          && (meant == null || name.size() > 1)) {
        meant = command;
      }
    }
    if (meant != null && typed.size() == before.size()) {
      KEYWORD.matcher(meant.arguments()).results().forEach(keyword -> words.add(keyword.group()));
      if (meant.arguments().contains("name")) {
        session.admin().groups().all().forEach(group -> words.add(group.name().value()));
      }
    }
    return words;
  }
}
