package io.pgtrail.schema;

import io.pgtrail.model.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;

/** Says what a description becomes when the source renames something that it names. */
public record Renaming(UnaryOperator<TableName> names) {
  public static Renaming ofSchemas(Map<String, String> schemas) {
    return new Renaming(
        name -> new TableName(schemas.getOrDefault(name.schema(), name.schema()), name.name()));
  }

  public static Renaming ofObject(TableName old, TableName now) {
    return new Renaming(name -> name.equals(old) ? now : name);
  }

  /** Leaves the object's own name as it is, and only moves it with its schema. */
  public DbObject apply(DbObject object) {
    Map<TableName, TableName> changed = new HashMap<>();
    UnaryOperator<TableName> noted = name -> changed.computeIfAbsent(name, names);
    UnaryOperator<DbObject.Reference> reference =
        other ->
            new DbObject.Reference(
                other.id(),
                noted.apply(other.name()),
                other.relation(),
                other.table() == null ? null : noted.apply(other.table()));
    List<DbObject.Reference> needs = object.needs().stream().map(reference).toList();
    List<DbObject.Reference> parents = object.parents().stream().map(reference).toList();
    TableName table = object.table() == null ? null : noted.apply(object.table());
    String schema = names.apply(new TableName(object.name().schema(), "")).schema();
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
        object.members().stream()
            .map(
                member ->
                    new DbObject.Member(member.number(), member.name(), facts(member, changed)))
            .toList(),
        object.lineage().stream().map(names).toList(),
        parents,
        needs);
  }

  private static Map<String, String> facts(Described described, Map<TableName, TableName> changed) {
    Map<String, String> facts = new HashMap<>(described.facts());
    facts.replaceAll(
        (key, text) -> Fact.namesObjects(key) ? SqlText.rename(text, changed, Set.of()) : text);
    return facts;
  }
}
