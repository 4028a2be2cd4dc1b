package io.pgtrail.schema;

import io.pgtrail.model.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;

/**
 * Says what a description becomes when the source renames something that it names.
 *
 * @param names gives the new name for a catalog and a name, since a function may be called as a
 *     table is
 */
public record Renaming(BiFunction<String, TableName, TableName> names) {
  public static Renaming ofSchemas(Map<String, String> schemas) {
    return new Renaming(
        (catalog, name) ->
            new TableName(schemas.getOrDefault(name.schema(), name.schema()), name.name()));
  }

  /** Takes the new name for each catalog and old name. */
  public static Renaming ofObjects(Map<Map.Entry<String, TableName>, TableName> objects) {
    return new Renaming((catalog, name) -> objects.getOrDefault(Map.entry(catalog, name), name));
  }

  /** Leaves the object's own name as it is, and only moves it with its schema. */
  public DbObject apply(DbObject object) {
    Map<TableName, TableName> changed = new HashMap<>();
    BiFunction<String, TableName, TableName> noted =
        (catalog, old) -> {
          TableName now = names.apply(catalog, old);
          if (!now.equals(old)) {
            changed.put(old, now);
          }
          return now;
        };
    UnaryOperator<TableName> relation = old -> noted.apply("pg_class", old);
    UnaryOperator<DbObject.Reference> reference =
        other ->
            new DbObject.Reference(
                other.id(),
                noted.apply(other.id().catalog(), other.name()),
                other.relation(),
                other.table() == null ? null : relation.apply(other.table()));
    List<DbObject.Reference> needs = object.needs().stream().map(reference).toList();
    List<DbObject.Reference> parents = object.parents().stream().map(reference).toList();
    TableName table = object.table() == null ? null : relation.apply(object.table());
    String schema = names.apply("pg_namespace", new TableName(object.name().schema(), "")).schema();
    TableName name =
        new TableName(schema, object.is(DbObject.Kind.SCHEMA) ? schema : object.name().name());
    changed.putIfAbsent(object.name(), name);
    return new DbObject(
        object.version(),
        object.kind(),
        object.id(),
        name,
        table,
        object.tableOid(),
        object.owner(),
        facts(object, changed),
        members(object, changed),
        object.lineage().stream().map(relation).toList(),
        parents,
        needs);
  }

  /** Replaces one name in the text of a description. */
  public static DbObject inText(DbObject object, TableName old, TableName now) {
    Map<TableName, TableName> changed = Map.of(old, now);
    return object.with(
        object.name(),
        object.table(),
        facts(object, changed),
        members(object, changed),
        object.parents());
  }

  private static List<DbObject.Member> members(DbObject object, Map<TableName, TableName> changed) {
    return object.members().stream()
        .map(member -> new DbObject.Member(member.number(), member.name(), facts(member, changed)))
        .toList();
  }

  private static Map<String, String> facts(Described described, Map<TableName, TableName> changed) {
    Map<String, String> facts = new HashMap<>(described.facts());
    facts.replaceAll(
        (key, text) -> Fact.namesObjects(key) ? SqlText.rename(text, changed, Set.of()) : text);
    return facts;
  }
}
