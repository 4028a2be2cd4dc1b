package io.pgtrail.target.format;

import io.pgtrail.model.Column;
import io.pgtrail.model.TableDefinition;
import java.util.List;
import java.util.Set;

/** A column's type as an output plugin prints it: a domain by its own name, and no "public.". */
record TypeName(String bare, String withModifier) {
  private static final Set<String> NUMBERS =
      Set.of("smallint", "integer", "bigint", "oid", "real", "double precision", "numeric");

  static List<TypeName> ofColumns(TableDefinition table) {
    return table.columns().stream().map(TypeName::of).toList();
  }

  private static TypeName of(Column column) {
    String declared = column.declaredType().replaceFirst("^public\\.", "");
    String bare =
        column.declaredType().contains(".")
            ? declared.replaceFirst("\\([^\"]*\\)", "")
            : column.type().name().replace("bpchar", "character").replace("\"bit\"", "bit");
    return new TypeName(bare, declared);
  }

  boolean isNumber() {
    return NUMBERS.contains(bare);
  }
}
