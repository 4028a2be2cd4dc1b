package io.pgtrail.mapping;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Column;
import io.pgtrail.model.Identifiers;
import io.pgtrail.schema.ConstraintType;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Member;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.SqlText;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Derives the table that CREATETABLES makes from a source table and its mapped columns. */
public final class Reshaping {
  private final DbObject table;
  private final List<Column> columns;
  private final List<@Nullable String> origins;
  private final boolean isHistory;
  private final Set<String> lost = new HashSet<>();
  private final List<Member> members = new ArrayList<>();

  /**
   * @param columns the columns that the MAP produces
   * @param origins for each of them, the source column that it copies; null if it is computed
   * @param sent the source's columns that are in the stream
   */
  public Reshaping(
      DbObject table,
      List<Column> columns,
      List<@Nullable String> origins,
      Set<String> sent,
      boolean isHistory) {
    this.table = table;
    this.columns = columns;
    this.origins = origins;
    this.isHistory = isHistory;
    Set<String> kept = new HashSet<>();
    for (int i = 0; i < columns.size(); i++) {
      if (columns.get(i).name().equals(origins.get(i))) {
        kept.add(columns.get(i).name());
      }
    }
    for (Member column : table.members()) {
      if (!kept.contains(column.name())
          && (sent.contains(column.name()) || !column.is(Fact.GENERATED))) {
        lost.add(column.name());
      }
    }
    Map<String, Integer> rest = new LinkedHashMap<>();
    IntStream.range(0, columns.size()).forEach(i -> rest.put(columns.get(i).name(), i));
    rest.keySet().removeAll(kept);
    for (Member column : table.members()) {
      boolean canGenerate =
          column.is(Fact.GENERATED)
              && !isHistory
              && !SqlText.mentions(column.fact(Fact.DEFAULT), lost);
      Integer replaced = rest.remove(column.name());
      if (replaced != null) {
        members.add(made(replaced));
      } else if (!lost.contains(column.name()) && (canGenerate || !column.is(Fact.GENERATED))) {
        members.add(isHistory ? plain(column) : column);
      } else if (kept.contains(column.name())) {
        members.add(plain(column));
      } else {
        lost.add(column.name());
      }
    }
    rest.values().forEach(i -> members.add(made(i)));
  }

  private Member made(int index) {
    Column column = columns.get(index);
    Map<String, String> facts =
        table.members().stream()
            .filter(source -> source.name().equals(origins.get(index)))
            .findFirst()
            .map(source -> plain(source).facts())
            .orElse(Map.of(Fact.TYPE.key(), column.type().name()));
    return new Member(numberOf(column.name()), column.name(), facts);
  }

  /** Numbers a column that the mapping makes. A negative number cannot match a source attnum. */
  private static long numberOf(String made) {
    return -1 - Integer.toUnsignedLong(made.hashCode());
  }

  private static Member plain(Member column) {
    return column.without(
        Fact.DEFAULT, Fact.DEFAULT_ID, Fact.GENERATED, Fact.NOT_NULL, Fact.INHERITED);
  }

  /** Returns whether the table has other columns than its source, or is a history. */
  public boolean changesShape() {
    return !members.equals(table.members()) || isHistory;
  }

  public DbObject table() {
    DbObject reshaped = table.withMembers(members);
    return changesShape() ? reshaped.without(Fact.OF_TYPE, Fact.OF_TYPE_ID) : reshaped;
  }

  /** Returns whether an index, constraint or sequence of the source's table fits the mapped one. */
  public boolean keeps(DbObject part) {
    if (part.is(Fact.RESTRICTIVE)) {
      // Without this policy the target would show more rows, so it is better that it fails.
      return true;
    }
    boolean isUnique = part.is(Fact.UNIQUE) || part.isIndexConstraint();
    return !(isHistory && (isUnique || part.kind() != DbObject.Kind.INDEX))
        && !(isUnique && hasConstants())
        && !SqlText.mentions(part.fact(Fact.DEFINITION), lost)
        && !lost.contains(part.fact(Fact.COLUMN));
  }

  private boolean hasConstants() {
    return columns.stream().anyMatch(column -> column.is(Column.Trait.CONSTANT));
  }

  /**
   * Replaces a primary key that does not fit by the constants and the columns mapped from its own.
   * Returns null if the mapping loses some of those.
   */
  public @Nullable DbObject keyInstead(DbObject primaryKey) {
    List<String> old =
        table.members().stream()
            .map(Member::name)
            .filter(name -> SqlText.mentions(primaryKey.definition(), List.of(name)))
            .toList();
    List<String> key =
        IntStream.range(0, columns.size())
            .filter(
                i ->
                    columns.get(i).is(Column.Trait.DECLARED_KEY)
                        || old.contains(requireNonNullElse(origins.get(i), columns.get(i).name())))
            .mapToObj(i -> columns.get(i).name())
            .toList();
    if (isHistory || key.size() < old.size()) {
      return null;
    }
    Stream<String> constants =
        columns.stream().filter(column -> column.is(Column.Trait.CONSTANT)).map(Column::name);
    String definition =
        Stream.concat(constants, key.stream())
            .distinct()
            .map(Identifiers::quote)
            .collect(joining(", ", "PRIMARY KEY (", ")"));
    Map<String, String> facts =
        Map.of(
            Fact.TYPE.key(), ConstraintType.PRIMARY_KEY.code(), Fact.DEFINITION.key(), definition);
    return primaryKey.with(primaryKey.name(), primaryKey.table(), facts, List.of(), List.of());
  }
}
