package io.pgtrail.config;

import io.pgtrail.config.syntax.Location;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.TableName;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * The source transactions that an Extract leaves out, so that a two-way link does not echo.
 *
 * @param tags the EXCLUDETAG values: {@link #ANY}, {@link #UNTAGGED}, or a Replicat's SETTAG
 * @param tables the FILTERTABLE tables
 * @param users the EXCLUDEUSER roles, each with the line that names it
 */
public record Exclusions(Set<String> tags, Set<TableName> tables, Map<String, Location> users) {
  public static final String ANY = "+";
  public static final String UNTAGGED = "null";

  static String tag(Words words) {
    String tag = words.word("a tag").toLowerCase(Locale.ROOT);
    if (!tag.matches("\\p{XDigit}{1,32}|\\+|null")) {
      throw words.error(tag + " is no tag.", "Write up to 32 hexadecimal digits, such as 00.");
    }
    return tag;
  }
}
