package io.pgtrail.config;

import io.pgtrail.config.syntax.Words;

/**
 * STOPBEFORE: what a transaction must not do unless an operator lets it through.
 *
 * @param deletes the number of deleted rows that stops it; the greatest long for none
 * @param updates the same for updated rows
 */
public record StopRule(long deletes, long updates, boolean truncate, boolean drop) {
  public static final StopRule NONE = new StopRule(Long.MAX_VALUE, Long.MAX_VALUE, false, false);

  /** Returns this rule with the conditions of one more line. */
  StopRule amend(Words words) {
    StopRule rule = this;
    do {
      rule =
          switch (words.expectOneOf(
              "DELETES, UPDATES, TRUNCATE or DROP", "DELETES", "UPDATES", "TRUNCATE", "DROP")) {
            case "DELETES" -> new StopRule(rows(words), rule.updates, rule.truncate, rule.drop);
            case "UPDATES" -> new StopRule(rule.deletes, rows(words), rule.truncate, rule.drop);
            case "TRUNCATE" -> new StopRule(rule.deletes, rule.updates, true, rule.drop);
            default -> new StopRule(rule.deletes, rule.updates, rule.truncate, true);
          };
    } while (!words.atEnd());
    return rule;
  }

  private static long rows(Words words) {
    return words.number("the number of rows", 1, Long.MAX_VALUE / 10);
  }
}
