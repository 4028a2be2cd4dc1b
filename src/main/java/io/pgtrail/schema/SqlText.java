package io.pgtrail.schema;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.model.Identifiers;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the names in SQL that the server has written, where keywords are in upper case and names
 * qualified.
 */
public final class SqlText {
  static final String NAME = "\"(?:[^\"]|\"\")++\"|[A-Za-z_\\P{ASCII}][\\w$\\P{ASCII}]*+";

  private static final Pattern TOKEN =
      Pattern.compile(
          "(?s)(?<tag>\\$\\w*\\$).*?\\k<tag>|'(?<string>(?:[^']++|'')*+)'(?<cast>::reg\\w+)?|(?<first>"
              + NAME
              + ")(?:\\.(?<second>"
              + NAME
              + "|(?<operator>[-+*/<>=~!@#%^&|`?]++)))?");

  private static final Pattern ALIAS = Pattern.compile(" [a-z_\"]");

  private SqlText() {}

  /**
   * Replaces qualified names, also in constants of regclass and its like. Other strings and the
   * bodies of functions stay.
   *
   * @param aliased the relations whose bare name the text uses for their columns, so that it must
   *     stay as an alias
   */
  public static String rename(String sql, Map<TableName, TableName> names, Set<TableName> aliased) {
    return TOKEN
        .matcher(sql)
        .replaceAll(
            found -> {
              Matcher token = (Matcher) found;
              String text = token.group();
              if (token.group("cast") != null) {
                text =
                    Sql.literal(rename(token.group("string").replace("''", "'"), names, Set.of()))
                        + token.group("cast");
              } else if (token.group("second") != null) {
                TableName old =
                    new TableName(unquote(token.group("first")), unquote(token.group("second")));
                TableName name = names.getOrDefault(old, old);
                if (name.equals(old)) {
                  return Matcher.quoteReplacement(text);
                }
                text =
                    token.group("operator") != null
                        ? Identifiers.display(name.schema()) + "." + name.name()
                        : name
                            + (aliased.contains(old) && !name.name().equals(old.name())
                                ? alias(sql, token)
                                : "");
              }
              return Matcher.quoteReplacement(text);
            });
  }

  /** Returns the relation's former name as an alias, where the syntax takes one and it has none. */
  private static String alias(String sql, Matcher token) {
    if (sql.startsWith("::", token.start() - 2)
        || sql.startsWith(" TO ", token.start() - 4)
        || sql.startsWith(" AS ", token.end())
        || ALIAS.matcher(sql).region(token.end(), sql.length()).lookingAt()) {
      return "";
    }
    return (sql.startsWith("INTO ", token.start() - 5) ? " AS " : " ") + token.group("second");
  }

  /** Replaces the bare name by which a subquery refers to the columns of an outer table. */
  public static String renameQualifier(
      String sql, String table, String newTable, Set<TableName> others) {
    return TOKEN
        .matcher(sql)
        .replaceAll(
            found -> {
              Matcher token = (Matcher) found;
              String second = token.group("second");
              boolean isColumn =
                  second != null
                      && unquote(token.group("first")).equals(table)
                      && !others.contains(new TableName(table, unquote(second)));
              return Matcher.quoteReplacement(
                  isColumn ? Identifiers.display(newTable) + "." + second : token.group());
            });
  }

  /** Whether any of these columns is named in it. */
  public static boolean mentions(@Nullable String sql, Collection<String> columns) {
    for (Matcher token = TOKEN.matcher(requireNonNullElse(sql, "")); token.find(); ) {
      String name = token.group("second") != null ? token.group("second") : token.group("first");
      if (name != null && columns.contains(unquote(name))) {
        return true;
      }
    }
    return false;
  }

  /** Returns the names in a list of bare ones. */
  public static List<String> names(String list) {
    return TOKEN.matcher(list).results().map(name -> unquote(name.group())).toList();
  }

  public static String unquote(String name) {
    return name.startsWith("\"")
        ? name.substring(1, name.length() - 1).replace("\"\"", "\"")
        : name;
  }

  /** Returns the names that stand before a parenthesis, as those of called functions do. */
  public static Set<String> calls(String sql) {
    return Pattern.compile("([\\w$]+)\"?\\s*\\(")
        .matcher(sql)
        .results()
        .flatMap(call -> Stream.of(call.group(1), call.group(1).toLowerCase(Locale.ROOT)))
        .collect(toSet());
  }
}
