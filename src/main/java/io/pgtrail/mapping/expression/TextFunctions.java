package io.pgtrail.mapping.expression;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.syntax.Expression;
import io.pgtrail.config.syntax.Secrets;
import io.pgtrail.model.TableDefinition;
import java.math.BigDecimal;
import java.security.GeneralSecurityException;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The functions on text. They count characters, from 1. */
final class TextFunctions {
  private static final int MAX_PADDING = 10_000;
  private static final List<ValueType> TEXTS = List.of(ValueType.ANY);
  private static final List<ValueType> TEXT_THEN_NUMBERS = List.of(ValueType.ANY, ValueType.NUMBER);
  private static final List<ValueType> TWO_TEXTS_AND_A_NUMBER =
      List.of(ValueType.ANY, ValueType.ANY, ValueType.NUMBER);

  static final List<Functions.Definition> ALL =
      List.of(
          new Functions.Definition(
              "@STRCAT (text [, ...])",
              1,
              Functions.MANY,
              "Joins them. A NULL counts as empty.",
              TextFunctions::join),
          ofText("@STRUP", "In upper case.", text -> text.toUpperCase(Locale.ROOT)),
          ofText("@STRLOWER", "In lower case.", text -> text.toLowerCase(Locale.ROOT)),
          ofText("@STRTRIM", "Without blanks at either end.", text -> trim(text, true, true)),
          ofText("@STRLTRIM", "Without blanks at the start.", text -> trim(text, true, false)),
          ofText("@STRRTRIM", "Without blanks at the end.", text -> trim(text, false, true)),
          new Functions.Definition(
              "@STRLEN (text)",
              1,
              1,
              "The number of characters.",
              call ->
                  call.strict(
                      ValueType.NUMBER,
                      TEXTS,
                      values -> BigDecimal.valueOf(length(Values.text(values[0]))))),
          new Functions.Definition(
              "@STREXT (text, first, last)",
              3,
              3,
              "The characters from `first` to `last`.",
              call ->
                  call.strict(
                      ValueType.TEXT,
                      TEXT_THEN_NUMBERS,
                      values ->
                          part(
                              Values.text(values[0]),
                              Math.max(1, Values.integer(values[1])) - 1,
                              Values.integer(values[2])))),
          new Functions.Definition(
              "@STRFIND (text, sought [, from])",
              2,
              3,
              "Where `sought` begins; 0 if nowhere.",
              call -> call.strict(ValueType.NUMBER, TWO_TEXTS_AND_A_NUMBER, TextFunctions::find)),
          new Functions.Definition(
              "@STRSUB (text, sought, replacement [, ...])",
              3,
              Functions.MANY,
              "Replaces, pair by pair.",
              TextFunctions::replace),
          new Functions.Definition(
              "@STREQ (text, other)",
              2,
              2,
              "Whether they are equal.",
              call ->
                  call.strict(
                      ValueType.NUMBER,
                      TEXTS,
                      values -> Values.of(Values.text(values[0]).equals(Values.text(values[1]))))),
          new Functions.Definition(
              "@STRCMP (text, other)", 2, 2, "-1, 0 or 1, by code point.", TextFunctions::compare),
          new Functions.Definition(
              "@STRNCMP (text, other, n)",
              3,
              3,
              "The same for the first n characters.",
              TextFunctions::compare),
          new Functions.Definition(
              "@NUMSTR (text)",
              1,
              1,
              "The number that it spells.",
              call -> call.strict(ValueType.NUMBER, TEXTS, values -> Values.number(values[0]))),
          new Functions.Definition(
              "@STRNUM (number [, {LEFT | LEFTSPACE | RIGHT | RIGHTZERO} [, width]])",
              1,
              3,
              "As text, padded to the width.",
              TextFunctions::pad),
          new Functions.Definition(
              "@BINTOHEX (value)",
              1,
              1,
              "The bytes of a bytea, or of text in UTF-8, as hexadecimal digits.",
              TextFunctions::toHex),
          ofText(
              "@HEXTOBIN", "The bytea that its hexadecimal digits spell.", TextFunctions::fromHex),
          new Functions.Definition(
              "@HASH (value, key)",
              2,
              2,
              "HMAC-SHA-256, as 64 hexadecimal digits: equal values stay equal. The key is a string, or `@GETENV ('OSVARIABLE', 'NAME')`.",
              TextFunctions::hash),
          new Functions.Definition(
              "@MASK (value [, last [, first]])",
              1,
              3,
              "A `*` for each character but the `last` and the `first` so many. A value no longer than those is masked whole.",
              call -> call.strict(ValueType.TEXT, TEXT_THEN_NUMBERS, TextFunctions::mask)));

  private TextFunctions() {}

  private static Functions.Definition ofText(
      String name, String description, UnaryOperator<String> body) {
    return new Functions.Definition(
        name + " (text)",
        1,
        1,
        description,
        call -> call.strict(ValueType.TEXT, TEXTS, values -> body.apply(Values.text(values[0]))));
  }

  static String trim(String text, boolean left, boolean right) {
    int start = 0;
    int end = text.length();
    while (left && start < end && text.charAt(start) == ' ') {
      start++;
    }
    while (right && start < end && text.charAt(end - 1) == ' ') {
      end--;
    }
    return text.substring(start, end);
  }

  private static int length(String text) {
    return text.codePointCount(0, text.length());
  }

  private static int offset(String text, int characters) {
    return text.offsetByCodePoints(0, Math.max(0, Math.min(length(text), characters)));
  }

  private static String part(String text, int from, int to) {
    return text.substring(offset(text, from), offset(text, Math.max(from, to)));
  }

  private static Term join(Call call) {
    Term[] parts = IntStream.range(0, call.size()).mapToObj(call::argument).toArray(Term[]::new);
    return new Term(
        ValueType.TEXT,
        scope -> {
          StringBuilder joined = new StringBuilder();
          for (Term part : parts) {
            joined.append(Values.text(requireNonNullElse(part.on(scope), "")));
          }
          return joined.toString();
        });
  }

  private static Object find(Object[] values) {
    String text = Values.text(values[0]);
    int found =
        text.indexOf(
            Values.text(values[1]),
            values.length == 2 ? 0 : offset(text, Math.max(1, Values.integer(values[2])) - 1));
    return BigDecimal.valueOf(found < 0 ? 0 : text.codePointCount(0, found) + 1L);
  }

  private static Term replace(Call call) {
    if (call.size() % 2 == 0) {
      throw call.error("the last text that @STRSUB seeks has no replacement.", "Add one.");
    }
    return call.strict(
        ValueType.TEXT,
        TEXTS,
        values -> {
          String text = Values.text(values[0]);
          for (int i = 1; i < values.length; i += 2) {
            text =
                Values.text(values[i]).isEmpty()
                    ? text
                    : text.replace(Values.text(values[i]), Values.text(values[i + 1]));
          }
          return text;
        });
  }

  private static Term compare(Call call) {
    return call.strict(
        ValueType.NUMBER,
        TWO_TEXTS_AND_A_NUMBER,
        values -> {
          int length = values.length == 2 ? Integer.MAX_VALUE : Values.integer(values[2]);
          return BigDecimal.valueOf(
              Integer.signum(
                  Values.compareText(
                      part(Values.text(values[0]), 0, length),
                      part(Values.text(values[1]), 0, length))));
        });
  }

  private static Term pad(Call call) {
    String side =
        call.size() == 1
            ? "LEFT"
            : call.keyword(1, List.of("LEFT", "LEFTSPACE", "RIGHT", "RIGHTZERO"));
    Term width =
        call.size() == 3
            ? call.argument(2, ValueType.NUMBER)
            : Term.constant(ValueType.NUMBER, "0");
    return Call.strict(
        ValueType.TEXT,
        new Term[] {call.argument(0, ValueType.NUMBER), width},
        values -> {
          String text = Values.text(Values.number(values[0]));
          int missing =
              Math.max(text.length(), Math.min(MAX_PADDING, Values.integer(values[1])))
                  - text.length();
          return switch (side) {
            case "LEFTSPACE" -> text + " ".repeat(missing);
            case "RIGHT" -> " ".repeat(missing) + text;
            case "RIGHTZERO" ->
                text.replaceFirst("^-?+", "$0" + "0".repeat(missing).replace("0", "\\0"));
            default -> text;
          };
        });
  }

  private static Term toHex(Call call) {
    TableDefinition table = call.compiler().table();
    Expression written = call.written(0);
    boolean bytes =
        written.text().equals("@HEXTOBIN")
            || (table != null
                && written.kind() == Expression.Kind.COLUMN
                && table
                    .columns()
                    .get(Compiler.place(table, written))
                    .type()
                    .name()
                    .equals("bytea"));
    return call.strict(
        ValueType.TEXT,
        TEXTS,
        values -> {
          String text = Values.text(values[0]);
          return (bytes ? text.substring(2) : HexFormat.of().formatHex(text.getBytes(UTF_8)))
              .toUpperCase(Locale.ROOT);
        });
  }

  private static String fromHex(String digits) {
    if (digits.length() % 2 != 0 || !digits.chars().allMatch(HexFormat::isHexDigit)) {
      throw new IllegalArgumentException("a value is not pairs of hexadecimal digits");
    }
    return "\\x" + digits.toLowerCase(Locale.ROOT);
  }

  private static Term hash(Call call) {
    String key = call.argument(1).literal();
    if (key == null || key.isEmpty()) {
      throw call.error(
          "the key of @HASH is empty, or not constant.",
          "Give a long random string, or @GETENV ('OSVARIABLE', 'NAME').");
    }
    if (key.equals(Secrets.MASK)) {
      throw call.error(
          "the key of @HASH stays in the home of the group that has it.",
          "Load from there, through files: see SOURCEISTABLE in docs/migrating.md.");
    }
    ThreadLocal<Mac> macs = ThreadLocal.withInitial(() -> mac(key));
    return Call.strict(
        ValueType.TEXT,
        new Term[] {call.argument(0)},
        values ->
            HexFormat.of().formatHex(macs.get().doFinal(Values.text(values[0]).getBytes(UTF_8))));
  }

  private static Mac mac(String key) {
    try {
      Mac mac = Mac.getInstance("HmacSHA256");
      mac.init(new SecretKeySpec(key.getBytes(UTF_8), mac.getAlgorithm()));
      return mac;
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("HMAC is not available", e);
    }
  }

  private static Object mask(Object[] values) {
    String text = Values.text(values[0]);
    int length = length(text);
    int last = values.length > 1 ? Math.max(0, Values.integer(values[1])) : 0;
    int first = values.length > 2 ? Math.max(0, Values.integer(values[2])) : 0;
    return (long) first + last >= length
        ? "*".repeat(length)
        : part(text, 0, first)
            + "*".repeat(length - first - last)
            + part(text, length - last, length);
  }
}
