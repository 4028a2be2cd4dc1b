package io.pgtrail.migrate.snapshot;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.mapping.Renames;
import io.pgtrail.mapping.Reshaping;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Transform;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.model.Column;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.schema.ConstraintType;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.Descriptions;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.privileges.Privileges;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The source's tables and what belongs to them, as the mapping would have them on the target. */
public final class MappedSchema {
  private final PipelineSpec spec;
  private final Descriptions source;
  private final Renames renames;
  private final boolean hasPrivileges;
  private final List<DbObject> tables = new ArrayList<>();
  private final List<DbObject> parts = new ArrayList<>();
  private final List<String> leftOut = new ArrayList<>();
  private final Map<DbObject.Id, DbObject> described = new HashMap<>();
  private final Map<Long, List<DbObject>> belonging;
  private final Set<DbObject.Id> ancestors = new HashSet<>();

  /**
   * @param exists says whether the target has a table of that name, or will have
   * @param hasPrivileges whether the descriptions keep owners, grants and policies
   */
  public MappedSchema(
      PipelineSpec spec,
      Connection connection,
      List<TargetTable> targetTables,
      Predicate<TableName> exists,
      boolean hasPrivileges)
      throws SQLException {
    this.hasPrivileges = hasPrivileges;
    this.spec = spec;
    this.source = new Descriptions(connection);
    this.renames = new Renames(spec.map());
    Set<DbObject.Id> wanted = targetTables.stream().map(MappedSchema::idOf).collect(toSet());
    while (!wanted.isEmpty()) {
      List<DbObject> found = taken(source.of(wanted));
      found.forEach(table -> described.put(table.id(), table));
      wanted =
          found.stream()
              .flatMap(table -> table.parents().stream())
              .map(DbObject.Reference::id)
              .filter(id -> !described.containsKey(id))
              .collect(toSet());
    }
    belonging =
        taken(source.belongingTo(described.values())).stream()
            .collect(Collectors.groupingBy(DbObject::tableOid));
    for (TargetTable targetTable : targetTables) {
      add(targetTable, exists);
    }
  }

  private List<DbObject> taken(List<DbObject> objects) {
    return hasPrivileges ? objects : Privileges.without(objects);
  }

  private static DbObject.Id idOf(TargetTable table) {
    return DbObject.Id.ofRelation(Sql.oidParameter(table.feeders().get(0).oid()));
  }

  private void add(TargetTable targetTable, Predicate<TableName> exists) {
    SourceMapping feeder = targetTable.feeders().get(0);
    DbObject table = described.get(idOf(targetTable));
    // A MAP that names a partitioned table makes one table of all its partitions.
    while (table != null && !table.name().equals(feeder.route().source()) && table.is(Fact.BOUND)) {
      table = described.get(table.parents().get(0).id());
    }
    if (table == null) {
      return;
    }
    Transform transform = Transform.of(feeder.rows().definition(), feeder.route().rule(), null);
    List<Column> columns = transform.output().columns();
    List<@Nullable String> origins = new ArrayList<>();
    for (int i = 0; i < columns.size(); i++) {
      Column origin = feeder.origin(transform, i);
      origins.add(origin == null ? null : origin.name());
    }
    Set<String> sent = new HashSet<>(feeder.rows().columnNames());
    boolean isHistory = targetTable.fidelity().isHistory();
    Reshaping shape =
        new Reshaping(table.without(Fact.PARTITION_KEY), columns, origins, sent, isHistory);
    boolean keepsParents =
        !shape.changesShape() && targetTable.feeders().size() == 1 && keepsParents(table, exists);
    tables.add(
        renames.apply(
            keepsParents ? shape.table() : shape.table().standingAlone(), targetTable.target()));
    for (DbObject part : belonging.getOrDefault(table.id().oid(), List.of())) {
      DbObject kept =
          shape.keeps(part)
              ? part
              : part.is(ConstraintType.PRIMARY_KEY) ? shape.keyInstead(part) : null;
      if (kept == null) {
        leftOut.add(part + ", which does not fit the mapped columns");
      } else {
        addPart(kept, keepsParents, targetTable.target());
      }
    }
  }

  private void addPart(DbObject part, boolean keepsParents, @Nullable TableName table) {
    // A parent gives its children their checks, foreign keys and triggers, but not their indexes.
    boolean comesFromParent =
        part.is(Fact.INHERITED)
            && !part.isIndexConstraint()
            && (keepsParents || part.is(ConstraintType.FOREIGN_KEY));
    if (!comesFromParent && !(part.is(Fact.INVALID) && table != null)) {
      parts.add(renames.apply(part, table));
    }
  }

  /** Whether the target gets the parents of a table. Adds those that are partitioned and mapped. */
  private boolean keepsParents(DbObject table, Predicate<TableName> exists) {
    for (DbObject.Reference reference : table.parents()) {
      DbObject parent = described.get(reference.id());
      TableMap.Route route = spec.map().routeOf(reference.name());
      if (parent == null
          || route == null
          || !route.rule().rows().keepsColumns()
          || !(parent.is(Fact.PARTITION_KEY) || exists.test(route.target()))) {
        return false;
      }
      if (parent.is(Fact.PARTITION_KEY) && ancestors.add(parent.id())) {
        boolean keeps = keepsParents(parent, exists);
        tables.add(renames.apply(keeps ? parent : parent.standingAlone(), null));
        belonging
            .getOrDefault(parent.id().oid(), List.of())
            .forEach(part -> addPart(part, keeps, null));
      }
    }
    return true;
  }

  public List<DbObject> tables() {
    return tables;
  }

  /** Indexes, constraints, triggers and sequences. */
  public List<DbObject> parts() {
    return parts;
  }

  public List<String> leftOut() {
    return leftOut;
  }

  /** Returns the schemas' other objects: types, functions, views and unowned sequences. */
  public List<DbObject> others(Collection<String> schemas) throws SQLException {
    return taken(source.inSchemas(schemas)).stream()
        .filter(object -> !object.is(Kind.TABLE) && object.table() == null)
        .filter(object -> !object.is(Kind.DEFAULT_PRIVILEGES))
        .filter(object -> !object.is(Kind.SEQUENCE) || spec.takesSequence(object.name(), null))
        .map(object -> renames.apply(object, null))
        .toList();
  }

  /** Returns these objects of the source, which need not be in the stream. */
  public List<DbObject> objects(Collection<DbObject.Id> ids) throws SQLException {
    return mapped(source.of(ids));
  }

  /** Returns what belongs to views, or to tables that are not in the stream. */
  public List<DbObject> partsOf(Collection<DbObject> relations) throws SQLException {
    return mapped(source.belongingTo(relations));
  }

  private List<DbObject> mapped(List<DbObject> objects) {
    return taken(objects).stream().map(object -> renames.apply(object, null)).toList();
  }

  /** Returns these schemas, and the default privileges that hold in them. */
  public List<DbObject> schemasAndDefaults(Collection<String> schemas) throws SQLException {
    return mapped(source.schemasAndDefaults(schemas));
  }

  /** Returns all that these objects need, directly or not, except tables and views. */
  public List<DbObject> neededBy(Collection<DbObject> objects) throws SQLException {
    Set<DbObject.Id> seen = new HashSet<>(objects.stream().map(DbObject::id).toList());
    List<DbObject> needed = new ArrayList<>();
    for (Collection<DbObject> next = objects; !next.isEmpty(); ) {
      List<DbObject.Id> ids = new ArrayList<>();
      for (DbObject object : next) {
        object.needs().stream()
            .filter(other -> !other.relation())
            .forEach(other -> ids.add(other.id()));
        ids.addAll(object.is(Kind.FUNCTION) ? source.mentionedBy(object) : List.of());
      }
      ids.addAll(source.castsOf(next));
      next = taken(source.of(ids.stream().filter(seen::add).toList()));
      next.forEach(object -> needed.add(renames.apply(object, null)));
    }
    return needed;
  }
}
