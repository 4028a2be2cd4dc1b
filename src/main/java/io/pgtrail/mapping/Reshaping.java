package io.pgtrail.mapping;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.model.Column;
import io.pgtrail.model.Identifiers;
import io.pgtrail.schema.ConstraintType;
import io.pgtrail.schema.DbObject;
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

/** What a source table's description becomes when its columns go through TABLE and MAP. */
public final class Reshaping {
  private final DbObject table;
  private final List<Column> columns;
  private final List<@Nullable String> origins;
  private final boolean isHistory;
  private final Set<String> lost = new HashSet<>();
  private final List<DbObject.Member> members = new ArrayList<>();

  /**
   * @param columns those that the MAP gives
   * @param origins for each, the source's column that it is a copy of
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
    Set<String> kept =
        IntStream.range(0, columns.size())
            .filter(i -> columns.get(i).name().equals(origins.get(i)))
            .mapToObj(i -> columns.get(i).name())
            .collect(toSet());
    table.members().stream()
        .filter(
            column ->
                !kept.contains(column.name())
                    && (sent.contains(column.name()) || !column.is(Fact.GENERATED)))
        .forEach(column -> lost.add(column.name()));
    Map<String, Integer> rest = new LinkedHashMap<>();
    IntStream.range(0, columns.size())
        .filter(i -> !kept.contains(columns.get(i).name()))
        .forEach(i -> rest.put(columns.get(i).name(), i));
    for (DbObject.Member column : table.members()) {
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

  private DbObject.Member made(int index) {
    Column column = columns.get(index);
    return table.members().stream()
        .filter(source -> source.name().equals(origins.get(index)))
        .findFirst()
        .map(
            source ->
                new DbObject.Member(numberOf(column.name()), column.name(), plain(source).facts()))
        .orElse(
            new DbObject.Member(
                numberOf(column.name()),
                column.name(),
                Map.of(Fact.TYPE.key(), column.type().name())));
  }

  /** Negative, unlike that of any column of the source's. */
  private static long numberOf(String made) {
    return -1 - Integer.toUnsignedLong(made.hashCode());
  }

  private static DbObject.Member plain(DbObject.Member column) {
    return column.without(
        Fact.DEFAULT, Fact.DEFAULT_ID, Fact.GENERATED, Fact.NOT_NULL, Fact.INHERITED);
  }

  /** Whether it has other columns than the source's, or rows of another meaning. */
  public boolean changesShape() {
    return !members.equals(table.members()) || isHistory;
  }

  public DbObject table() {
    return table.withMembers(members);
  }

  /** Whether an index, constraint or sequence of the source's table fits this one. */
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
   * What takes the place of a primary key that does not fit: the columns made of its own, and the
   * constants. Null if some are lost.
   */
  public @Nullable DbObject keyInstead(DbObject primaryKey) {
    List<String> old =
        table.members().stream()
            .map(DbObject.Member::name)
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
    String list =
        Stream.concat(
                columns.stream()
                    .filter(column -> column.is(Column.Trait.CONSTANT))
                    .map(Column::name),
                key.stream())
            .distinct()
            .map(Identifiers::quote)
            .collect(joining(", "));
    return primaryKey.with(
        primaryKey.name(),
        primaryKey.table(),
        Map.of(
            Fact.TYPE.key(),
            ConstraintType.PRIMARY_KEY.code(),
            Fact.DEFINITION.key(),
            "PRIMARY KEY (" + list + ")"),
        List.of(),
        List.of());
  }
}
