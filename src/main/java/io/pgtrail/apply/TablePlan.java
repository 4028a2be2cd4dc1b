package io.pgtrail.apply;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.change.Column;
import io.pgtrail.change.Identifiers;
import io.pgtrail.change.ReplicaIdentity;
import io.pgtrail.change.Row;
import io.pgtrail.change.RowChange;
import io.pgtrail.change.TableDefinition;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.fault.Spelling;
import io.pgtrail.schema.Narrowing;
import io.pgtrail.schema.TableDescription;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * How rows of one shape go into one target table: which columns are written, and how a row is
 * found. Source tables of the same shape share a plan, so that partitions fold together.
 */
final class TablePlan {
  private static final int MOST_KEY_CHARACTERS = 100;

  /** How an update or a delete finds its row. */
  enum Lookup {
    /** By columns that a target index keeps unique and not NULL. The only kind that folds. */
    UNIQUE_KEY,
    /** By the source's key, which nothing keeps unique on the target. */
    SOURCE_KEY,
    /** By all old values; any one of several equal rows will do. */
    WHOLE_ROW
  }

  private final TableDescription target;
  private final List<Field> written;
  private final List<Field> key;
  private final Lookup lookup;

  TablePlan(TableDefinition source, TableDescription target) {
    this.target = target;
    Set<String> identity =
        source.columns().stream().filter(Column::key).map(Column::name).collect(toSet());
    List<TableDescription.Index> usable =
        target.indexes().stream()
            .filter(index -> identity.containsAll(index.equalities().keySet()))
            .toList();
    Optional<TableDescription.Index> unique =
        usable.stream().filter(TableDescription.Index::isKey).findFirst();
    Map<String, String> equalities =
        unique
            .or(() -> usable.stream().findFirst())
            .map(TableDescription.Index::equalities)
            .orElse(Map.of());
    List<Field> fields = new ArrayList<>();
    for (Column column : source.columns()) {
      fields.add(
          new Field(fields.size(), counterpart(source, column), equalities.get(column.name())));
    }
    written = fields.stream().filter(field -> !field.column().generated()).toList();
    boolean full = source.identity() == ReplicaIdentity.FULL;
    lookup = unique.isPresent() ? Lookup.UNIQUE_KEY : full ? Lookup.WHOLE_ROW : Lookup.SOURCE_KEY;
    if (lookup == Lookup.WHOLE_ROW) {
      key = written;
    } else {
      // Under FULL the source calls every column a key, so the target's own key is the real one.
      key =
          fields.stream()
              .filter(
                  field -> (full ? equalities.keySet() : identity).contains(field.column().name()))
              .toList();
    }
  }

  private TableDescription.ColumnDescription counterpart(TableDefinition source, Column column) {
    String name = Identifiers.display(column.name());
    TableDescription.ColumnDescription found = target.columns().get(column.name());
    if (found == null) {
      throw new Fault(
          Code.TARGET_COLUMN_MISSING,
          "Target table "
              + target.name()
              + " has no column "
              + name
              + ", which "
              + source.name()
              + " has.",
          Spelling.suggestion(column.name(), target.columns().keySet())
              + "Run ALTER TABLE "
              + target.name()
              + " ADD COLUMN "
              + name
              + " "
              + column.type().name()
              + "; and start the Replicat again.");
    }
    if (!found.generated() && Narrowing.wouldAlter(column.type(), found.type())) {
      throw new Fault(
          Code.TARGET_COLUMN_NARROWER,
          "Column "
              + name
              + " of target table "
              + target.name()
              + " is "
              + found.typeWithModifier()
              + ", which would round or cut the "
              + column.type().name()
              + " values of "
              + source.name()
              + " without an error.",
          "Give the target column the source's type and precision, and start the Replicat again.");
    }
    return found;
  }

  TableDescription target() {
    return target;
  }

  /** All columns but those that the target generates. */
  List<Field> written() {
    return written;
  }

  List<Field> key() {
    return key;
  }

  Lookup lookup() {
    return lookup;
  }

  /** The condition that a key column of {@code t} has the value of a text expression. */
  String matches(Field field, String text) {
    return field.equality() != null ? field.equalTo(text) : field.readsAs(text);
  }

  /** Whether the change has all the values that applying it needs. */
  boolean isComplete(RowChange change) {
    if (change.kind() == RowChange.Kind.INSERT) {
      return !change.newRow().hasUnchanged();
    }
    for (Field field : key) {
      if (change.oldRow().isUnchanged(field.index())) {
        return false;
      }
    }
    return lookup == Lookup.WHOLE_ROW || !key.isEmpty();
  }

  /**
   * An update's new row with its whole key: the source leaves out a large one that did not change.
   */
  Row newRowWithKey(RowChange update) {
    Row row = update.newRow();
    for (Field field : key) {
      if (row.isUnchanged(field.index())) {
        row = row.with(field.index(), update.oldRow());
      }
    }
    return row;
  }

  /** "key (id)=(7)". A row without a key is not shown: other values stay out of logs. */
  String describeKey(Row row) {
    if (lookup == Lookup.WHOLE_ROW || key.isEmpty()) {
      return "no key (matched by all columns)";
    }
    return key.stream()
            .map(field -> Identifiers.display(field.column().name()))
            .collect(joining(", ", "key (", ")="))
        + key.stream()
            .map(field -> shorten(requireNonNullElse(row.text(field.index()), "NULL")))
            .collect(joining(", ", "(", ")"));
  }

  private static String shorten(String value) {
    return (value.length() > MOST_KEY_CHARACTERS
            ? value.substring(0, MOST_KEY_CHARACTERS) + "..."
            : value)
        .replaceAll("\\p{Cntrl}", " ");
  }

  /** For the report. */
  String describeLookup() {
    String columns =
        key.stream()
            .map(field -> Identifiers.display(field.column().name()))
            .collect(joining(", "));
    String how =
        switch (lookup) {
          case UNIQUE_KEY -> "by the key (" + columns + ")";
          case SOURCE_KEY ->
              "one by one, by ("
                  + columns
                  + "), which has no unique index on NOT NULL columns there";
          case WHOLE_ROW -> "one by one, by all columns";
        };
    return "Rows are found "
        + how
        + (target.reactsToReplica()
            ? "; its triggers or rules fire, so every change is applied by itself."
            : ".");
  }
}
