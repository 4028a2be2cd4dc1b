package io.pgtrail.mapping.expression;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.syntax.Expression;
import io.pgtrail.config.syntax.Secrets;
import io.pgtrail.model.Column;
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
import org.apache.commons.lang3.StringUtils;

/** The functions on text. Their positions count code points, from 1. */
final class TextFunctions {
  private static final int MAX_PADDING = 10_000;
  private static final List<ValueType> TEXTS = List.of(ValueType.ANY);
  private static final List<ValueType> TEXT_THEN_NUMBERS = List.of(ValueType.ANY, ValueType.NUMBER);
  private static final List<ValueType> TWO_TEXTS_AND_A_NUMBER =
      List.of(ValueType.ANY, ValueType.ANY, ValueType.NUMBER);

  private TextFunctions() {}

  static void defineIn(Functions table) {
    table.define(
        "@STRCAT (text [, ...])", "Joins them. A NULL counts as empty.", TextFunctions::join);
    ofText(table, "@STRUP", "In upper case.", text -> text.toUpperCase(Locale.ROOT));
    ofText(table, "@STRLOWER", "In lower case.", text -> text.toLowerCase(Locale.ROOT));
    ofText(
        table, "@STRTRIM", "Without blanks at either end.", text -> StringUtils.strip(text, " "));
    ofText(
        table,
        "@STRLTRIM",
        "Without blanks at the start.",
        text -> StringUtils.stripStart(text, " "));
    ofText(
        table, "@STRRTRIM", "Without blanks at the end.", text -> StringUtils.stripEnd(text, " "));
    table.define(
        "@STRLEN (text)",
        "The number of characters.",
        call -> call.strict(ValueType.NUMBER, TEXTS, TextFunctions::count));
    table.define(
        "@STREXT (text, first, last)",
        "The characters from `first` to `last`.",
        call -> call.strict(ValueType.TEXT, TEXT_THEN_NUMBERS, TextFunctions::extract));
    table.define(
        "@STRFIND (text, sought [, from])",
        "Where `sought` begins; 0 if nowhere.",
        call -> call.strict(ValueType.NUMBER, TWO_TEXTS_AND_A_NUMBER, TextFunctions::find));
    table.define(
        "@STRSUB (text, sought, replacement [, ...])",
        "Replaces, pair by pair.",
        TextFunctions::replace);
    table.define(
        "@STREQ (text, other)",
        "Whether they are equal.",
        call ->
            call.strict(
                ValueType.NUMBER,
                TEXTS,
                values -> Values.of(Values.text(values[0]).equals(Values.text(values[1])))));
    table.define(
        "@STRCMP (text, other)",
        "-1, 0 or 1, by code point.",
        call -> call.strict(ValueType.NUMBER, TWO_TEXTS_AND_A_NUMBER, TextFunctions::compare));
    table.define(
        "@STRNCMP (text, other, n)",
        "The same for the first n characters.",
        call -> call.strict(ValueType.NUMBER, TWO_TEXTS_AND_A_NUMBER, TextFunctions::compare));
    table.define(
        "@NUMSTR (text)",
        "The number that it spells.",
        call -> call.strict(ValueType.NUMBER, TEXTS, values -> Values.number(values[0])));
    table.define(
        "@STRNUM (number [, {LEFT | LEFTSPACE | RIGHT | RIGHTZERO} [, width]])",
        "As text, padded to the width.",
        TextFunctions::pad);
    table.define(
        "@BINTOHEX (value)",
        "The bytes of a bytea, or of text in UTF-8, as hexadecimal digits.",
        TextFunctions::toHex);
    ofText(
        table, "@HEXTOBIN", "The bytea that its hexadecimal digits spell.", TextFunctions::fromHex);
    table.define(
        "@HASH (value, key)",
        "HMAC-SHA-256, as 64 hexadecimal digits: equal values stay equal. The key is a string, or `@GETENV ('OSVARIABLE', 'NAME')`.",
        TextFunctions::hash);
    table.define(
        "@MASK (value [, last [, first]])",
        "A `*` for each character but the `last` and the `first` so many. A value no longer than those is masked whole.",
        call -> call.strict(ValueType.TEXT, TEXT_THEN_NUMBERS, TextFunctions::mask));
  }

  private static void ofText(
      Functions table, String name, String description, UnaryOperator<String> body) {
    table.define(
        name + " (text)",
        description,
        call -> call.strict(ValueType.TEXT, TEXTS, values -> body.apply(Values.text(values[0]))));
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

  private static Object count(Object[] values) {
    return BigDecimal.valueOf(length(Values.text(values[0])));
  }

  private static Object extract(Object[] values) {
    int first = Math.max(1, Values.integer(values[1]));
    return part(Values.text(values[0]), first - 1, Values.integer(values[2]));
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
    int from = values.length == 2 ? 0 : offset(text, Math.max(1, Values.integer(values[2])) - 1);
    int found = text.indexOf(Values.text(values[1]), from);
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
            String sought = Values.text(values[i]);
            text = sought.isEmpty() ? text : text.replace(sought, Values.text(values[i + 1]));
          }
          return text;
        });
  }

  private static Object compare(Object[] values) {
    int length = values.length == 2 ? Integer.MAX_VALUE : Values.integer(values[2]);
    String one = part(Values.text(values[0]), 0, length);
    String other = part(Values.text(values[1]), 0, length);
    return BigDecimal.valueOf(Integer.signum(Values.compareText(one, other)));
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
          int wanted = Math.max(text.length(), Math.min(MAX_PADDING, Values.integer(values[1])));
          return switch (side) {
            case "LEFTSPACE" -> StringUtils.rightPad(text, wanted);
            case "RIGHT" -> StringUtils.leftPad(text, wanted);
            case "RIGHTZERO" ->
                text.startsWith("-")
                    ? "-" + StringUtils.leftPad(text.substring(1), wanted - 1, '0')
                    : StringUtils.leftPad(text, wanted, '0');
            default -> text;
          };
        });
  }

  private static Term toHex(Call call) {
    TableDefinition table = call.compiler().table();
    Expression written = call.written(0);
    Column column =
        table != null && written.kind() == Expression.Kind.COLUMN
            ? table.columns().get(Compiler.place(table, written))
            : null;
    boolean bytes =
        written.text().equals("@HEXTOBIN")
            || (column != null && column.type().name().equals("bytea"));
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
