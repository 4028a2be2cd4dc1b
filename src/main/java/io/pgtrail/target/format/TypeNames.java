package io.pgtrail.target.format;

import io.pgtrail.model.Column;
import java.util.Set;

/**
 * Column types as an output plugin sees them: a domain is a type of its own, and the schema public
 * goes without saying.
 */
final class TypeNames {
  private static final Set<String> NUMBERS =
      Set.of("smallint", "integer", "bigint", "oid", "real", "double precision", "numeric");

  private TypeNames() {}

  static String withModifier(Column column) {
    return column.declaredType().startsWith("public.")
        ? column.declaredType().substring("public.".length())
        : column.declaredType();
  }

  static String bare(Column column) {
    if (column.declaredType().contains(".")) {
      return withModifier(column).replaceFirst("\\([^\"]*\\)", "");
    }
    return column.type().name().replace("bpchar", "character").replace("\"bit\"", "bit");
  }

  /** Of such a {@link #bare} name. */
  static boolean isNumber(String type) {
    return NUMBERS.contains(type);
  }
}
