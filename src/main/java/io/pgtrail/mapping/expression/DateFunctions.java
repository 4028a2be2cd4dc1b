package io.pgtrail.mapping.expression;

import static java.time.temporal.ChronoUnit.DAYS;
import static java.time.temporal.ChronoUnit.SECONDS;
import static java.util.stream.Collectors.joining;

import io.pgtrail.config.syntax.Expression;
import io.pgtrail.model.Micros;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.ChronoField;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** The functions on dates and times, all in UTC. */
final class DateFunctions {
  /** The Julian timestamp of the start of 1970. */
  private static final long JULIAN_MICROS = 210_866_760_000_000_000L;

  private static final Pattern DESCRIPTOR =
      Pattern.compile("YYYY|YY|MMM|MM|DDD|DD|DOW|HH|MI|SS|F{1,6}|[^A-Za-z]|(.)");

  /** DateTimeFormatter would take a part that is repeated like this for one longer part. */
  private static final Pattern RUN_TOGETHER =
      Pattern.compile("Y{5}|M{4}(?!I)|M{5}|D{4}(?!OW)|D{5}|(DOW|HH|MI|SS)\\1|F{7}");

  private static final Map<String, String> PATTERNS =
      Map.of(
          "YYYY", "uuuu", "YY", "uu", "MMM", "MMM", "MM", "MM", "DDD", "DDD", "DD", "dd", "DOW",
          "EEE", "HH", "HH", "MI", "mm", "SS", "ss");
  private static final Set<String> COUNTS = Set.of("JTS", "JTSGMT", "JTSLCT", "CDATE");

  private DateFunctions() {}

  static void defineIn(Functions table) {
    table.define(
        "@DATENOW ()",
        "The time at which the group handles the change.",
        call -> {
          call.compiler().dependsOnMoreThanTheRow();
          return new Term(ValueType.TIME, scope -> Values.of(Instant.now()));
        });
    table.define(
        "@DATE ('output', 'input', value [, 'input', value ...])",
        "Reads the values by their input formats, and writes the whole by the output's. A format has `YYYY`, `YY`, `MM`, `MMM`, `DD`, `DDD`, `DOW`, `HH`, `MI`, `SS`, `FFFFFF` and punctuation, "
            + "or is `JTS` (Julian microseconds) or `CDATE` (seconds since 1970). A date or timestamp column is read as what it is.",
        DateFunctions::convert);
    table.define(
        "@DATEDIFF ({'DD' | 'SS'}, from, to)",
        "The calendar days, or the whole seconds, between them.",
        DateFunctions::difference);
  }

  static BigDecimal julianMicros(Instant time) {
    return BigDecimal.valueOf(Micros.of(time) + JULIAN_MICROS);
  }

  /** Compiles a date argument. Computed text is accepted too, since @DATE returns text. */
  private static Term moment(Call call, int index) {
    Term term = call.argument(index);
    return term.type() == ValueType.TEXT && term.literal() == null
        ? term
        : Compiler.require(term, ValueType.TIME, call.written(index));
  }

  private static Term difference(Call call) {
    boolean inDays = call.keyword(0, List.of("DD", "SS")).equals("DD");
    return Call.strict(
        ValueType.NUMBER,
        new Term[] {moment(call, 1), moment(call, 2)},
        values -> {
          Instant from = finite(values[0]);
          Instant to = finite(values[1]);
          return BigDecimal.valueOf(
              inDays
                  ? DAYS.between(from.truncatedTo(DAYS), to.truncatedTo(DAYS))
                  : SECONDS.between(from, to));
        });
  }

  private static Instant finite(Object value) {
    Instant time = Values.time(value);
    if (time.equals(Instant.MIN) || time.equals(Instant.MAX)) {
      throw new IllegalArgumentException("a date is infinite");
    }
    return time;
  }

  private static Term convert(Call call) {
    if (call.size() % 2 == 0) {
      throw call.error("the last input format of @DATE has no value.", "Add one.");
    }
    Term[] values =
        IntStream.range(0, call.size() / 2)
            .mapToObj(i -> call.argument(2 + 2 * i))
            .toArray(Term[]::new);
    Function<Object[], Instant> read = reader(call, values[0].type());
    String output = call.written(0).word();
    if (COUNTS.contains(output)) {
      return Call.strict(
          ValueType.NUMBER,
          values,
          given ->
              output.equals("CDATE")
                  ? BigDecimal.valueOf(read.apply(given).getEpochSecond())
                  : julianMicros(read.apply(given)));
    }
    DateTimeFormatter format =
        DateTimeFormatter.ofPattern(pattern(call, 0, false), Locale.ENGLISH)
            .withZone(ZoneOffset.UTC);
    return Call.strict(ValueType.TEXT, values, given -> format.format(read.apply(given)));
  }

  private static Function<Object[], Instant> reader(Call call, ValueType firstType) {
    String input = call.written(1).word();
    if (COUNTS.contains(input)) {
      return given ->
          Micros.toInstant(
              input.equals("CDATE")
                  ? Values.number(given[0]).movePointRight(6).longValue()
                  : Values.number(given[0]).longValue() - JULIAN_MICROS);
    }
    String pattern =
        IntStream.range(0, call.size() / 2)
            .mapToObj(i -> pattern(call, 1 + 2 * i, true))
            .collect(joining("'|'"));
    if (firstType == ValueType.TIME && call.size() == 3) {
      return given -> finite(given[0]);
    }
    DateTimeFormatterBuilder builder =
        new DateTimeFormatterBuilder().parseCaseInsensitive().appendPattern(pattern);
    if (!pattern.contains("DDD")) {
      builder
          .parseDefaulting(ChronoField.MONTH_OF_YEAR, 1)
          .parseDefaulting(ChronoField.DAY_OF_MONTH, 1);
    }
    DateTimeFormatter format =
        builder
            .parseDefaulting(ChronoField.YEAR, 1970)
            .parseDefaulting(ChronoField.HOUR_OF_DAY, 0)
            .toFormatter(Locale.ENGLISH)
            .withResolverStyle(java.time.format.ResolverStyle.STRICT)
            .withZone(ZoneOffset.UTC);
    return given -> {
      String text =
          Arrays.stream(given)
              .map(value -> Values.text(value).replaceAll("[^\\p{Alnum}]", "_"))
              .collect(joining("|"));
      try {
        return Instant.from(format.parse(text));
      } catch (DateTimeException quotesTheValue) {
        throw new IllegalArgumentException("a value does not have the format that @DATE expects");
      }
    };
  }

  /** Translates a format for DateTimeFormatter. In an input, any punctuation matches any other. */
  private static String pattern(Call call, int index, boolean input) {
    if (call.written(index).kind() == Expression.Kind.CALL) {
      throw call.error("a format of @DATE is not a string.", "Write one such as 'YYYY-MM-DD'.");
    }
    if (RUN_TOGETHER.matcher(call.written(index).word()).find()) {
      throw call.error(
          "a format of @DATE has the same part twice in a row.",
          "Put punctuation between them; FFFFFF is the fraction of a second.");
    }
    StringBuilder pattern = new StringBuilder();
    for (Matcher part = DESCRIPTOR.matcher(call.written(index).word()); part.find(); ) {
      String text = part.group();
      if (part.group(1) != null) {
        throw call.error(
            "@DATE does not know the " + text + " in its format.",
            "docs/parameters.md lists what a format may have.");
      }
      String quoted = input ? "'_'" : "'" + text.replace("'", "") + "'";
      pattern.append(
          text.startsWith("F") ? "S".repeat(text.length()) : PATTERNS.getOrDefault(text, quoted));
    }
    return pattern.toString().replace("''", "");
  }
}
