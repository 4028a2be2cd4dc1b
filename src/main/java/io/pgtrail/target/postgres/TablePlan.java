package io.pgtrail.target.postgres;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.MapRule;
import io.pgtrail.model.Code;
import io.pgtrail.model.Column;
import io.pgtrail.model.Column.Trait;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.Spelling;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.postgres.SearchPath;
import io.pgtrail.schema.Narrowing;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.schema.TableDescription.Index;
import io.pgtrail.target.postgres.batch.ArrayStatements;
import io.pgtrail.target.postgres.batch.RowKey;
import io.pgtrail.target.postgres.row.ConflictPlan;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * How rows of one shape go into one target table: which columns are written, and how a row is
 * found. Source tables of the same shape share a plan, so that partitions fold together.
 */
public final class TablePlan {
  /** How an update or a delete finds its row. */
  public enum Lookup {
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
  private final int[] keyColumns;
  private final Lookup lookup;
  private final String leadingColumn;
  private final boolean isUnindexed;

  private final MapRule rule;
  private final boolean stopsAtErrors;
  private final ArrayStatements arrayStatements = new ArrayStatements(this);
  private final SearchPath searchPath;
  private final @Nullable ConflictPlan conflicts;

  /** {@code source} is the table as the rule has mapped it. */
  public TablePlan(
      TableDefinition source, TableDescription target, MapRule rule, SearchPath searchPath) {
    this.searchPath = searchPath;
    this.target = target;
    this.rule = rule;
    stopsAtErrors = !rule.errors().isLenient();
    boolean declared = source.columns().stream().anyMatch(column -> column.is(Trait.DECLARED_KEY));
    Predicate<Column> identifies =
        declared
            ? column -> column.is(Trait.DECLARED_KEY) || column.is(Trait.CONSTANT)
            : Column::key;
    Set<String> identity =
        source.columns().stream().filter(identifies).map(Column::name).collect(toSet());
    List<Index> usable =
        target.indexes().stream()
            .filter(index -> identity.containsAll(index.equalities().keySet()))
            .toList();
    Optional<Index> unique = usable.stream().filter(Index::isKey).findFirst();
    Map<String, String> equalities =
        unique.or(() -> usable.stream().findFirst()).map(Index::equalities).orElse(Map.of());
    leadingColumn = equalities.keySet().stream().findFirst().orElse("");
    List<Field> fields = new ArrayList<>();
    for (Column column : source.columns()) {
      fields.add(
          new Field(fields.size(), counterpart(source, column), equalities.get(column.name())));
    }
    written = fields.stream().filter(field -> !field.column().generated()).toList();
    boolean full = source.identity() == ReplicaIdentity.FULL && !declared;
    lookup = unique.isPresent() ? Lookup.UNIQUE_KEY : full ? Lookup.WHOLE_ROW : Lookup.SOURCE_KEY;
    if (lookup == Lookup.SOURCE_KEY && !declared && source.identity() == ReplicaIdentity.NOTHING) {
      key = List.of();
    } else {
      // Under FULL the source calls every column a key, and a COLMAP adds whatever it derives from
      // one. The target's own key is then the real one.
      boolean hasColmap = source.columns().stream().anyMatch(column -> column.is(Trait.EXPLICIT));
      Set<String> names =
          unique.isPresent() && (full || hasColmap) ? equalities.keySet() : identity;
      key =
          (lookup == Lookup.WHOLE_ROW ? written : fields)
              .stream().filter(field -> names.contains(field.column().name())).toList();
    }
    keyColumns = key.stream().mapToInt(Field::index).toArray();
    isUnindexed = !key.isEmpty() && key.stream().allMatch(field -> field.equality() == null);
    conflicts =
        rule.conflicts().isEmpty() ? null : new ConflictPlan(rule, source, written, key, lookup);
  }

  private TableDescription.ColumnDescription counterpart(TableDefinition source, Column column) {
    String name = Identifiers.display(column.name());
    TableDescription.ColumnDescription found = target.columns().get(column.name());
    if (found == null) {
      throw new Fault(
          Code.TARGET_COLUMN_MISSING,
          "Target table %s has no column %s, which %s has."
              .formatted(target.name(), name, source.name()),
          Spelling.suggestion(column.name(), target.columns().keySet())
              + "Run ALTER TABLE %s ADD COLUMN %s %s; and start the Replicat again."
                  .formatted(target.name(), name, column.type().name()));
    }
    if (!found.generated()
        && !column.is(Trait.EXPLICIT)
        && Narrowing.wouldAlter(column.type(), found.type())) {
      throw new Fault(
          Code.TARGET_COLUMN_NARROWER,
          "Column %s of target table %s is %s, which would round or cut the %s values of %s without an error."
              .formatted(
                  name,
                  target.name(),
                  found.typeWithModifier(),
                  column.type().name(),
                  source.name()),
          "Give the target column the source's type and precision, or name it in a COLMAP to accept that; and start the Replicat again.");
    }
    return found;
  }

  /** Returns the path that every statement on the table's rows needs. */
  public SearchPath searchPath() {
    return searchPath;
  }

  public MapRule rule() {
    return rule;
  }

  public @Nullable ConflictPlan conflicts() {
    return conflicts;
  }

  /** Returns false if REPERROR may skip a change, which folding by key would hide. */
  public boolean stopsAtErrors() {
    return stopsAtErrors;
  }

  public ArrayStatements arrayStatements() {
    return arrayStatements;
  }

  /** Returns the error if updates and deletes have no key to find their rows by, or else null. */
  @Nullable Fault gap(TableDefinition source) {
    if (lookup == Lookup.WHOLE_ROW || !key.isEmpty()) {
      return null;
    }
    String carried =
        source.columns().stream().filter(Column::key).map(Column::name).collect(joining(", "));
    String theirKey =
        target.indexes().stream()
            .findFirst()
            .map(
                index ->
                    "; they have the key (" + String.join(", ", index.equalities().keySet()) + ")")
            .orElse("");
    return new Fault(
        Code.OLD_VALUE_NEEDED,
        "%s: rows of %s cannot be found by what the replica identity of %s carries (%s)%s."
            .formatted(rule.location(), target.name(), source.name(), carried, theirKey),
        "Map the source's whole key, or run ADD TRANDATA %s ALLCOLS. Changes that were made before that cannot be applied."
            .formatted(source.name()));
  }

  public TableDescription target() {
    return target;
  }

  /** All columns but those that the target generates. */
  public List<Field> written() {
    return written;
  }

  public List<Field> key() {
    return key;
  }

  public boolean isKey(Field field) {
    return ArrayUtils.contains(keyColumns, field.index());
  }

  public Lookup lookup() {
    return lookup;
  }

  public RowKey keyOf(Row row) {
    return new RowKey(keyColumns, row);
  }

  public boolean sameKey(Row one, Row other) {
    return RowKey.same(keyColumns, one, other);
  }

  /** Whether finding a row takes a scan of the table. */
  public boolean isUnindexed() {
    return isUnindexed;
  }

  /** Whether this is the first column of the index by which rows are found. */
  public boolean leadsIndex(Field field) {
    return field.column().name().equals(leadingColumn);
  }

  /** The condition that a key column of {@code t} has the value of a text expression. */
  public String matches(Field field, String text) {
    return field.equality() != null ? field.equalTo(text) : field.readsAs(text);
  }

  /** Whether the change has all the values that applying it needs. */
  public boolean isComplete(RowChange change) {
    if (change.kind() == RowChange.Kind.INSERT) {
      return !change.newRow().hasUnchanged();
    }
    if (change.oldRow().hasUnchanged()
        && key.stream().anyMatch(field -> change.oldRow().isUnchanged(field.index()))) {
      return false;
    }
    return lookup == Lookup.WHOLE_ROW || !key.isEmpty();
  }

  /** Returns an update's new row with its whole key, which the source omits if it is TOASTed. */
  public Row newRowWithKey(RowChange update) {
    Row row = update.newRow();
    for (int column : keyColumns) {
      if (row.isUnchanged(column)) {
        row = row.with(column, update.oldRow());
      }
    }
    return row;
  }

  /** Returns "key (id)=(7)". Other values stay out of logs, so a keyless row is not shown. */
  public String describeKey(Row row) {
    if (lookup == Lookup.WHOLE_ROW || key.isEmpty()) {
      return "no key (matched by all columns)";
    }
    List<String> names = Field.columnNames(key);
    return row.describeKey(keyColumns, column -> names.get(ArrayUtils.indexOf(keyColumns, column)));
  }

  String describeLookup() {
    String columns =
        Field.columnNames(key).stream().map(Identifiers::display).collect(joining(", "));
    String pace = isUnindexed() ? "in one scan for a batch" : "one by one";
    String how =
        switch (lookup) {
          case UNIQUE_KEY -> "by the key (" + columns + ")";
          case SOURCE_KEY ->
              pace + ", by (" + columns + "), which has no unique index on NOT NULL columns there";
          case WHOLE_ROW -> pace + ", by all columns";
        };
    return "Rows are found "
        + how
        + (target.reactsToReplica()
            ? "; its triggers or rules fire, so every change is applied by itself."
            : ".");
  }
}
