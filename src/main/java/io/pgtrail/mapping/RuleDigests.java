package io.pgtrail.mapping;

import static java.util.stream.Collectors.joining;

import io.pgtrail.config.RowRules;
import io.pgtrail.config.Toggles;
import io.pgtrail.config.Toggles.Toggle;
import io.pgtrail.config.syntax.Expression;
import io.pgtrail.model.RuleDigest;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Works out the digest of a TABLE or MAP statement from what it means, so that white space,
 * comments and its place in the file do not count. Targets store these digests: a change to the
 * text that is digested here makes every filtered or mapped table UNPROVEN.
 */
public final class RuleDigests {
  private static final List<Toggle> CHOOSE_ROWS =
      List.of(Toggle.IGNOREINSERTS, Toggle.IGNOREUPDATES, Toggle.IGNOREDELETES);
  private static final List<Toggle> CHANGE_VALUES =
      List.of(
          Toggle.INSERTALLRECORDS,
          Toggle.INSERTUPDATES,
          Toggle.INSERTDELETES,
          Toggle.UPDATEDELETES);

  private RuleDigests() {}

  static RuleDigest of(RowRules rules, Toggles toggles) {
    if (rules.isEmpty() && toggles.on().isEmpty()) {
      return RuleDigest.NONE;
    }
    RowRules.Environment group = rules.environment();
    RowRules.ColumnMap map = rules.map();
    String filters =
        rules.filters().stream()
            .map(filter -> new TreeSet<>(filter.kinds()) + text(filter.condition(), group))
            .collect(joining());
    String columns =
        clause("COLS", rules.only().stream().map(column -> text(column, group)))
            + clause("COLSEXCEPT", rules.except().stream().map(column -> text(column, group)))
            + clause("TOKENS", assignments(rules.tokens(), group))
            + (map == null
                ? ""
                : "COLMAP" + map.useDefaults() + clause("", assignments(map.assignments(), group)));
    return RuleDigest.of(
        filters + among(CHOOSE_ROWS, toggles), columns + among(CHANGE_VALUES, toggles));
  }

  /** Returns a digest of the value of each environment variable that the statements read. */
  public static Map<String, Integer> ofVariables(Stream<RowRules> statements) {
    Map<String, Integer> digests = new TreeMap<>();
    for (RowRules rules : statements.toList()) {
      for (String name : rules.expressions().flatMap(RuleDigests::variablesIn).toList()) {
        digests.put(name, RuleDigest.of("", valueOf(name, rules.environment())).values());
      }
    }
    return digests;
  }

  private static Stream<String> variablesIn(Expression expression) {
    return reads(expression, "OSVARIABLE")
        ? Stream.of(expression.arguments().get(1).text())
        : expression.arguments().stream().flatMap(RuleDigests::variablesIn);
  }

  private static boolean reads(Expression expression, String area) {
    return expression.text().equals("@GETENV")
        && expression.arguments().size() == 2
        && expression.arguments().get(0).word().equals(area);
  }

  private static String valueOf(String variable, RowRules.Environment group) {
    return group.variables().getOrDefault(variable, "");
  }

  private static String text(Expression expression, RowRules.Environment group) {
    if (reads(expression, "OSVARIABLE")) {
      return literal(Expression.Kind.STRING, valueOf(expression.arguments().get(1).text(), group));
    }
    if (reads(expression, "GGENVIRONMENT")) {
      return literal(Expression.Kind.STRING, group.group());
    }
    return literal(expression.kind(), expression.text())
        + clause("", expression.arguments().stream().map(argument -> text(argument, group)));
  }

  private static String literal(Expression.Kind kind, String text) {
    return kind.name() + text.length() + ":" + text;
  }

  private static Stream<String> assignments(
      List<RowRules.Assignment> all, RowRules.Environment group) {
    return all.stream().map(each -> each.name() + "=" + text(each.value(), group));
  }

  private static String clause(String keyword, Stream<String> items) {
    String list = items.collect(joining(","));
    return list.isEmpty() ? "" : keyword + "(" + list + ")";
  }

  private static String among(List<Toggle> some, Toggles toggles) {
    return some.stream().filter(toggles::has).map(Enum::name).collect(joining());
  }
}
