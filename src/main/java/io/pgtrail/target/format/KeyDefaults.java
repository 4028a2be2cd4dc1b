package io.pgtrail.target.format;

import io.pgtrail.model.Column;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Derives the default that Debezium puts in the schema of a key's column. With SCHEMAS it is part
 * of the key's bytes, and so decides the partition.
 */
final class KeyDefaults {
  private static final Pattern CONSTANT =
      Pattern.compile(
          "'((?:[^']|'')*)'::[^()]*(?:\\([\\d,]*\\))?[^()]*|(\\d+(?:\\.\\d+)?|true|false)");
  private static final Pattern COMPUTED = Pattern.compile("(?s)\\(?[\\w.]+\\(.*|CURRENT_\\w+");
  private static final Pattern CONVERTED_TYPES =
      Pattern.compile(
          "boolean|smallint|integer|bigint|numeric|real|double precision|text|character( varying)?|bpchar|uuid|date|timestamp.*");

  private KeyDefaults() {}

  /** Returns null if there is none. A default that is computed shows as its type's zero. */
  static JsonBytes.@Nullable Body of(Column column, DebeziumType type) {
    String expression = column.keyPart() == null ? "" : column.keyPart().defaultExpression();
    Matcher constant = CONSTANT.matcher(expression);
    if (!CONVERTED_TYPES.matcher(column.type().name()).matches()) {
      return null;
    }
    if (constant.matches()) {
      String text =
          constant.group(1) != null ? constant.group(1).replace("''", "'") : constant.group(2);
      return json ->
          type.write(json, column.type().name().equals("boolean") ? text.substring(0, 1) : text);
    }
    String zero =
        switch (column.type().name()) {
          case "uuid" -> new UUID(0, 0).toString();
          case "timestamp with time zone" -> "1970-01-01 00:00:00+00";
          default -> type.zero();
        };
    return COMPUTED.matcher(expression).matches() ? json -> type.write(json, zero) : null;
  }
}
