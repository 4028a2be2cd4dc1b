package io.pgtrail.ddl;

import io.pgtrail.postgres.Scripts;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.*;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Draws statements from {@code statements.sql}, and fills in objects that a session can see. */
final class Statements {
  /** A line of the file, and what has become of it. */
  record Drawn(String template, String sql) {}

  private static final Map<String, String> WORDS = Scripts.sections(Statements.class, "words.sql");
  private static final Map<String, String> SECTIONS =
      Scripts.sections(Statements.class, "statements.sql");
  private static final Pattern CHOICE = Pattern.compile("\\{([^{}]*)}");
  private static final Pattern WORD = Pattern.compile("\\$([a-zA-Z]++)(?!\\$)2?");

  private final Random random;
  private final Map<String, String> bound = new HashMap<>();
  private String lastTable = "";

  Statements(Random random) {
    this.random = random;
  }

  static List<String> templates() {
    return SECTIONS.keySet().stream()
        .sorted()
        .flatMap(section -> templates(section).stream())
        .toList();
  }

  private static List<String> templates(String section) {
    return SECTIONS
        .get(section)
        .lines()
        .filter(line -> !line.isBlank() && !line.startsWith("--"))
        .toList();
  }

  /** Returns nothing if the statement needs a kind of object that the session does not see. */
  Optional<Drawn> draw(String section, Connection session) throws SQLException {
    String template = any(templates(section));
    String text = template;
    for (Matcher choice = CHOICE.matcher(text); choice.find(); choice = CHOICE.matcher(text)) {
      text =
          text.substring(0, choice.start())
              + any(List.of(choice.group(1).split("\\|", -1)))
              + text.substring(choice.end());
    }
    bound.clear();
    return filled(text, session).map(sql -> new Drawn(template, sql));
  }

  private Optional<String> filled(String text, Connection session) throws SQLException {
    StringBuilder filled = new StringBuilder();
    Matcher word = WORD.matcher(text);
    while (word.find()) {
      if (!bound.containsKey(word.group())) {
        Optional<String> query = filled(WORDS.get(word.group(1)), session);
        List<String> choices =
            query.isEmpty()
                ? List.of()
                : Sql.strings(session, query.get()).stream()
                    .filter(Objects::nonNull)
                    .sorted()
                    .toList();
        if (choices.isEmpty()) {
          return Optional.empty();
        }
        bound.put(word.group(), word.group().equals("$table") ? table(choices) : any(choices));
      }
      word.appendReplacement(filled, Matcher.quoteReplacement(bound.get(word.group())));
    }
    return Optional.of(word.appendTail(filled).toString());
  }

  /** Faults show where statements meet in one table, so the last one is often taken again. */
  private String table(List<String> choices) {
    if (random.nextBoolean() || !choices.contains(lastTable)) {
      lastTable = any(choices);
    }
    return lastTable;
  }

  <T> T any(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
