package io.pgtrail.target.postgres;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Identifiers;
import io.pgtrail.schema.TableDescription;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A source column and the target column of the same name.
 *
 * @param index its place in the source's rows
 * @param equality the operator by which a target index finds it; null if none is to be used
 */
public record Field(
    int index, TableDescription.ColumnDescription column, @Nullable String equality) {
  /** The types whose explicit cast would cut a value to its modifier. */
  private static final Set<String> CUT_BY_CAST =
      Set.of("character varying", "bpchar", "bit varying");

  public static List<String> columnNames(List<Field> fields) {
    return fields.stream().map(field -> field.column().name()).toList();
  }

  /** Returns the column's name, quoted for SQL. */
  public String name() {
    return Identifiers.quote(column.name());
  }

  /** Casts without a modifier, since an explicit cast cuts a value that assignment refuses. */
  public String cast(String text) {
    return text + "::" + column.type().name();
  }

  /** Whether the column of the table {@code t} is equal to a text that is not NULL. */
  public String equalTo(String text) {
    return comparedWith(cast(text));
  }

  /**
   * Does as {@link #equalTo} in a form that no hash or merge join takes, so the planner has no
   * reason to read a whole index.
   */
  public String foundByIndex(String text) {
    if (column.type().name().endsWith("[]")) {
      return equalTo(text);
    }
    return comparedWith("ANY (ARRAY[" + cast(text) + "])");
  }

  private String comparedWith(String operand) {
    String own = column.isDomain() ? cast("t." + name()) : "t." + name();
    return own + " " + requireNonNullElse(equality, "OPERATOR(pg_catalog.=)") + " " + operand;
  }

  /** Compares as text, which works for json and point and tells 1.0 from 1.00, unlike equality. */
  public String readsAs(String text) {
    return "t." + name() + "::text COLLATE \"C\" IS NOT DISTINCT FROM " + asStored(text) + "::text";
  }

  /** The value that the column would hold after taking this one, provided that it fits. */
  public String asStored(String value) {
    String type = column.type().name();
    return value + "::" + (CUT_BY_CAST.contains(type) ? type : column.typeWithModifier());
  }
}
