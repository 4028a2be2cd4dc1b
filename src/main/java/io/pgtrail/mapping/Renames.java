package io.pgtrail.mapping;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.TableName;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.SqlText;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What the MAP statements call the source's objects on the target, also inside their definitions.
 */
public final class Renames {
  private static final int MAX_NAME_BYTES = 63;

  private final TableMap map;

  public Renames(TableMap map) {
    this.map = map;
  }

  /**
   * For a relation, or for what belongs to {@code table} and so is named after it. Null if no MAP
   * takes it, or anything of its schema.
   */
  public @Nullable TableName mapped(TableName name, @Nullable TableName table) {
    TableMap.Route route = map.routeOf(table != null ? table : name);
    if (route != null) {
      return table == null ? route.target() : following(name, table, route.target());
    }
    String schema = table != null ? null : map.schemaOf(name.schema());
    return schema == null ? null : new TableName(schema, name.name());
  }

  /** Returns the target's name for a relation, which is its own if no MAP takes it. */
  public TableName onTarget(TableName relation) {
    return requireNonNullElse(mapped(relation, null), relation);
  }

  /** Two tables that come to share a schema may well have indexes of the same name. */
  private static TableName following(TableName name, TableName from, TableName to) {
    return new TableName(
        to.schema(),
        from.name().equals(to.name())
            ? name.name()
            : shorten(
                to.name()
                    + (name.name().startsWith(from.name())
                        ? name.name().substring(from.name().length())
                        : "_" + name.name())));
  }

  private static String shorten(String name) {
    String suffix = "_" + Integer.toHexString(name.hashCode());
    String rest = name;
    while (name.getBytes(UTF_8).length > MAX_NAME_BYTES
        && (rest + suffix).getBytes(UTF_8).length > MAX_NAME_BYTES) {
      rest = rest.substring(0, rest.offsetByCodePoints(rest.length(), -1));
    }
    return rest.equals(name) ? name : rest + suffix;
  }

  private TableName inMappedSchema(TableName name) {
    return name.schema().isEmpty()
        ? name
        : new TableName(
            requireNonNullElse(map.schemaOf(name.schema()), name.schema()), name.name());
  }

  private TableName nameOf(DbObject.Reference other) {
    return other.id().catalog().equals("pg_class")
        ? requireNonNullElse(mapped(other.name(), other.table()), inMappedSchema(other.name()))
        : inMappedSchema(other.name());
  }

  /**
   * {@code relation} is where the table or view goes that it is or belongs to; null for where the
   * MAPs send it.
   */
  public DbObject apply(DbObject object, @Nullable TableName relation) {
    TableName table = object.table();
    TableName newTable = table == null ? null : requireNonNullElse(relation, onTarget(table));
    TableName newName =
        switch (object.kind()) {
          case EXTENSION -> object.name();
          case SCHEMA ->
              new TableName(
                  inMappedSchema(object.name()).schema(), inMappedSchema(object.name()).schema());
          case STATISTICS -> {
            TableName named =
                following(object.name(), requireNonNull(table), requireNonNull(newTable));
            yield object.name().schema().equals(table.schema())
                ? named
                : new TableName(inMappedSchema(object.name()).schema(), named.name());
          }
          case TRIGGER, RULE, POLICY ->
              new TableName(requireNonNull(newTable).schema(), object.name().name());
          case TABLE, VIEW, SEQUENCE, INDEX, CONSTRAINT ->
              table != null
                  ? following(object.name(), table, requireNonNull(newTable))
                  : requireNonNullElse(relation, onTarget(object.name()));
          default -> inMappedSchema(object.name());
        };
    Map<TableName, TableName> names = new HashMap<>();
    Set<TableName> aliased = new HashSet<>();
    for (DbObject.Reference other : object.needs()) {
      boolean isOwn = object.name().equals(other.table());
      names.put(
          other.name(), isOwn ? following(other.name(), object.name(), newName) : nameOf(other));
      if (other.relation()
          && Set.of(Kind.VIEW, Kind.FUNCTION, Kind.RULE, Kind.POLICY).contains(object.kind())) {
        aliased.add(other.name());
      }
    }
    names.put(table != null ? table : object.name(), newTable != null ? newTable : newName);
    if (object.is(Kind.STATISTICS)) {
      names.put(object.name(), newName);
    }
    UnaryOperator<Map<String, String>> rename =
        facts -> {
          Map<String, String> renamed = new HashMap<>(facts);
          renamed.replaceAll(
              (fact, text) ->
                  Fact.namesObjects(fact) ? SqlText.rename(text, names, aliased) : text);
          return renamed;
        };
    return object.with(
        newName,
        newTable,
        rename.apply(requalified(object, newTable, names.keySet()).facts()),
        object.members().stream()
            .map(
                member ->
                    new DbObject.Member(
                        member.number(), member.name(), rename.apply(member.facts())))
            .toList(),
        object.parents().stream()
            .map(parent -> new DbObject.Reference(parent.id(), nameOf(parent), true, null))
            .toList());
  }

  /** A policy's table can have no alias, so its subqueries must use the table's new name. */
  private static DbObject requalified(
      DbObject object, @Nullable TableName newTable, Set<TableName> others) {
    return object.is(Kind.POLICY)
        ? object.with(
            Fact.DEFINITION,
            SqlText.renameQualifier(
                object.definition(),
                object.requireTable().name(),
                requireNonNull(newTable).name(),
                others))
        : object;
  }
}
