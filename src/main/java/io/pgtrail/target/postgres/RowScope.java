package io.pgtrail.target.postgres;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Column;
import io.pgtrail.model.Row;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.postgres.Sql;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The key columns to which a MAP gives the same value in every row, such as the name of a site.
 * They tell one source's rows from another's.
 */
public record RowScope(List<Field> fields, List<String> values) {
  public static RowScope of(TablePlan plan, TableDefinition mapped, Row row) {
    List<Field> fields =
        plan.key().stream()
            .filter(
                field ->
                    mapped.columns().get(field.index()).is(Column.Trait.CONSTANT)
                        && row.hasValue(field.index()))
            .sorted(Comparator.comparing(Field::name))
            .toList();
    return new RowScope(
        fields, fields.stream().map(field -> requireNonNull(row.text(field.index()))).toList());
  }

  /** Returns the condition that a row of the table {@code t} is in this scope. */
  public String condition() {
    return IntStream.range(0, fields.size())
        .mapToObj(i -> " AND " + fields.get(i).equalTo(Sql.literal(values.get(i))))
        .collect(joining("", "true", ""));
  }

  /** Returns the stored form: a line of columns and a line of values, or "" if there are none. */
  public String text() {
    return fields.isEmpty()
        ? ""
        : fields.stream().map(Field::name).collect(joining(", "))
            + "\n"
            + values.stream().map(Sql::literal).collect(joining(", "));
  }
}
