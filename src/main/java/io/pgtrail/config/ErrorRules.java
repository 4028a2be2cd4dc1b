package io.pgtrail.config;

import io.pgtrail.config.syntax.Words;
import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** The rules of REPERROR or DDLERROR, by SQLSTATE. */
public record ErrorRules(Map<String, Response> byState) {
  public static final ErrorRules NONE = new ErrorRules(Map.of());

  /** The SQLSTATE of a row that is not there. */
  public static final String NO_ROW = "02000";

  public static final String DUPLICATE = "23505";

  private static final String DEFAULT = "DEFAULT";
  private static final String SECOND_DEFAULT = "DEFAULT2";

  /**
   * DEFAULT does not cover the SQLSTATE classes for privileges, names, resources and server faults.
   * They would fail every row, so that all of them would be skipped.
   */
  private static final Pattern NOT_ABOUT_A_ROW = Pattern.compile("(42|53|55|58|XX)...");

  private static final Map<String, String> FROM_ORACLE =
      Map.ofEntries(
          Map.entry("1", DUPLICATE),
          Map.entry("100", NO_ROW),
          Map.entry("1403", NO_ROW),
          Map.entry("1400", "23502"), // not_null_violation
          Map.entry("1407", "23502"), // not_null_violation
          Map.entry("2290", "23514"), // check_violation
          Map.entry("2291", "23503"), // foreign_key_violation
          Map.entry("2292", "23503"), // foreign_key_violation
          Map.entry("1401", "22001"), // string_data_right_truncation
          Map.entry("12899", "22001"), // string_data_right_truncation
          Map.entry("1438", "22003"), // numeric_value_out_of_range
          Map.entry("1722", "22P02"), // invalid_text_representation
          Map.entry("54", "55P03"), // lock_not_available
          Map.entry("60", "40P01"), // deadlock_detected
          Map.entry("904", "42703"), // undefined_column
          Map.entry("942", "42P01"), // undefined_table
          Map.entry("955", "42P07"), // duplicate_table
          Map.entry("1418", "42704"), // undefined_object
          Map.entry("1430", "42701")); // duplicate_column

  /** What is done with a change that fails. */
  public enum Action {
    ABEND,
    IGNORE,
    DISCARD,
    EXCEPTION,
    RETRYOP,
    TRANSABORT,
    TRANSDISCARD,
    TRANSEXCEPTION
  }

  /** A rule's action. RETRYOP and TRANSABORT retry {@code retries} times, {@code delay} apart. */
  public record Response(Action action, int retries, Duration delay) {
    public static final Response ABEND = new Response(Action.ABEND, 0, Duration.ZERO);
  }

  public Response responseTo(String state) {
    return byState.getOrDefault(
        state, NOT_ABOUT_A_ROW.matcher(state).matches() ? Response.ABEND : defaultResponse());
  }

  Response defaultResponse() {
    return byState.getOrDefault(DEFAULT, Response.ABEND);
  }

  /** Returns the DEFAULT2 rule, for a change that its exception table refuses too. */
  public Response lastResort() {
    return byState.getOrDefault(SECOND_DEFAULT, Response.ABEND);
  }

  public boolean has(Action action) {
    return byState.values().stream().anyMatch(response -> response.action() == action);
  }

  boolean makesExceptions() {
    return has(Action.EXCEPTION) || has(Action.TRANSEXCEPTION);
  }

  /** Whether any rule has an action other than ABEND. */
  public boolean isLenient() {
    return byState.values().stream().anyMatch(response -> response.action() != Action.ABEND);
  }

  /** Parses the arguments of REPERROR, and returns these rules amended by them. */
  ErrorRules amend(Words words) {
    if (words.accept("RESET")) {
      return NONE;
    }
    boolean bracketed = words.accept('(');
    String state = state(words);
    Action action = words.choice(Action.class);
    int retries = 10;
    Duration delay = Duration.ofSeconds(1);
    boolean retrying = action == Action.RETRYOP || action == Action.TRANSABORT;
    while (retrying) {
      if (words.accept("MAXRETRIES")) {
        retries = words.integer("MAXRETRIES", 0, Integer.MAX_VALUE);
      } else if (words.accept("DELAYSECS", "RETRYDELAY")) {
        delay = Duration.ofSeconds(words.integer("seconds", 0, 86_400));
      } else if (words.accept("DELAYCSECS")) {
        delay = Duration.ofMillis(10L * words.integer("centiseconds", 0, 8_640_000));
      } else {
        retrying = false;
      }
    }
    if (bracketed) {
      words.expect(')');
    }
    return with(state, new Response(action, retries, delay));
  }

  ErrorRules with(String state, Response response) {
    Map<String, Response> rules = new HashMap<>(byState);
    rules.put(state, response);
    return new ErrorRules(rules);
  }

  static String state(Words words) {
    String typed = words.word("an SQLSTATE or DEFAULT").toUpperCase(Locale.ROOT);
    String state = FROM_ORACLE.getOrDefault(typed.replaceFirst("^(ORA)?-?0*", ""), typed);
    if (!state.matches("[0-9FHPX][0-9A-Z]{4}|DEFAULT2?")) {
      throw words.error(
          typed + " is neither an SQLSTATE nor one of Oracle's numbers that has one.",
          "Give the five characters that the error message shows, such as 23505, or DEFAULT.");
    }
    return state;
  }
}
