package io.pgtrail.migrate.cutover;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.SchemaDifference;
import io.pgtrail.migrate.SchemaDifference.Topic;
import io.pgtrail.migrate.snapshot.MappedSchema;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.schema.Creation;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.Descriptions;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.NotNulls;
import io.pgtrail.schema.privileges.Roles;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Compares the source's schemas with the target's, by mapped name: structure, owners, grants and
 * policies. It changes nothing.
 */
final class SchemaComparison {
  /** Describing a relation locks it until the transaction ends. */
  private static final int OBJECTS_PER_TRANSACTION = 200;

  /** Objects of these catalogs have no description, and are compared by their names alone. */
  private static final String UNDESCRIBED =
      """
      SELECT type || ' ' || identity FROM (
        SELECT tableoid, oid FROM pg_foreign_data_wrapper UNION ALL SELECT tableoid, oid FROM pg_foreign_server
        UNION ALL SELECT tableoid, oid FROM pg_class WHERE relkind = 'f'
        UNION ALL SELECT tableoid, oid FROM pg_event_trigger WHERE evtname !~ '^pgtrail'
        UNION ALL SELECT tableoid, oid FROM pg_publication WHERE pubname !~ '^pgtrail'
        UNION ALL SELECT tableoid, oid FROM pg_language UNION ALL SELECT tableoid, oid FROM pg_am UNION ALL SELECT tableoid, oid FROM pg_transform
        UNION ALL SELECT 'pg_user_mapping'::regclass, umid FROM pg_user_mappings) object(catalog, oid), pg_identify_object(catalog, oid, 0)
      WHERE oid >= 16384 AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = catalog AND objid = oid AND deptype = 'e')
      UNION ALL SELECT format('the label of %s on %s %s', provider, objtype, objname) FROM pg_seclabels WHERE objtype NOT IN ('database', 'role', 'tablespace')
      ORDER BY 1
      """;

  private final PipelineSpec spec;
  private final Connection source;
  private final Connection connection;
  private final Descriptions target;
  private final int version;
  private final ObjectComparison objects;
  private final List<SchemaDifference> differences = new ArrayList<>();

  private SchemaComparison(PipelineSpec spec, Connection source, Connection connection)
      throws SQLException {
    this.spec = spec;
    this.source = source;
    this.connection = connection;
    this.target = new Descriptions(connection);
    this.version = Connections.version(connection);
    this.objects = new ObjectComparison(new Respelling(connection), version);
  }

  /**
   * {@code unstreamed} are the tables that are compared beside the Replicat's. The differences come
   * in an order in which they can be closed.
   */
  static List<SchemaDifference> of(
      PipelineSpec spec,
      Connection source,
      Connection connection,
      List<TargetTable> targetTables,
      List<SourceTable> unstreamed)
      throws SQLException {
    SchemaComparison comparison = new SchemaComparison(spec, source, connection);
    comparison.compare(
        new MappedSchema(spec, source, TargetTable.asMapped(targetTables), name -> true, true),
        unstreamed);
    connection.rollback();
    // A foreign key needs the unique index of another table.
    return comparison.differences.stream()
        .sorted(
            Comparator.comparing(SchemaDifference::topic)
                .thenComparing(each -> each.missing() != null && each.missing().actsOnRows()))
        .toList();
  }

  private void compare(MappedSchema schema, List<SourceTable> unstreamed) throws SQLException {
    List<String> schemas =
        spec.schemas(source).stream().filter(name -> !name.equals(spec.ownSchema())).toList();
    List<DbObject> wanted = new ArrayList<>(schema.schemasAndDefaults(schemas));
    wanted.addAll(schema.others(schemas));
    wanted.addAll(
        schema.objects(
            unstreamed.stream()
                .map(table -> DbObject.Id.ofRelation(Sql.oidParameter(table.oid())))
                .toList()));
    List<DbObject> parts =
        new ArrayList<>(
            schema.partsOf(
                wanted.stream()
                    .filter(object -> object.is(Kind.TABLE) || object.is(Kind.VIEW))
                    .toList()));
    parts.addAll(schema.parts());
    parts.removeIf(part -> !NotNulls.isKnownTo(part, version));
    wanted.addAll(schema.tables());
    wanted.addAll(schema.objects(new Descriptions(source).castsOf(wanted)));
    List<DbObject> all = Stream.concat(wanted.stream(), parts.stream()).toList();
    for (String role : Roles.of(all).missingOn(connection)) {
      differences.add(
          new SchemaDifference(
              Topic.ROLES, "role " + role + " is missing", List.of("CREATE ROLE " + role)));
    }
    Map<TableName, List<DbObject>> partsByTable =
        parts.stream().collect(groupingBy(DbObject::requireTable));
    List<DbObject> ordered =
        Creation.inOrder(wanted).stream()
            .map(object -> NotNulls.forServer(object, version))
            .toList();
    for (int start = 0; start < ordered.size(); start += OBJECTS_PER_TRANSACTION) {
      compare(
          ordered.subList(start, Math.min(ordered.size(), start + OBJECTS_PER_TRANSACTION)),
          partsByTable);
    }
    List<String> undescribed = new ArrayList<>(Sql.strings(source, UNDESCRIBED));
    undescribed.removeAll(Set.copyOf(Sql.strings(connection, UNDESCRIBED)));
    undescribed.forEach(
        object ->
            differences.add(
                new SchemaDifference(
                    Topic.STRUCTURE,
                    object + " is missing; pg_dump --schema-only has its statement",
                    List.of())));
  }

  private void compare(List<DbObject> wanted, Map<TableName, List<DbObject>> parts)
      throws SQLException {
    Map<DbObject.Id, DbObject.Id> ids = new HashMap<>();
    for (DbObject object : wanted) {
      Stream.ofNullable(target.find(object)).forEach(id -> ids.put(object.id(), id));
    }
    Map<DbObject.Id, DbObject> found =
        target.of(ids.values()).stream().collect(toMap(DbObject::id, object -> object));
    Map<Long, List<DbObject>> foundParts =
        target
            .belongingTo(
                found.values().stream().filter(object -> !object.lineage().isEmpty()).toList())
            .stream()
            .collect(groupingBy(DbObject::tableOid));
    connection.rollback();
    for (DbObject object : wanted) {
      DbObject other = found.get(ids.get(object.id()));
      List<DbObject> own =
          object.lineage().isEmpty() ? List.of() : parts.getOrDefault(object.name(), List.of());
      if (other == null || other.kind() != object.kind()) {
        List<DbObject> together =
            Stream.concat(Stream.of(object), own.stream().filter(part -> !part.actsOnRows()))
                .toList();
        differences.add(
            new SchemaDifference(
                Topic.STRUCTURE, object + " is missing", objects.creating(together), object));
        own.stream()
            .filter(DbObject::actsOnRows)
            .forEach(part -> noteMissing(part, Topic.STRUCTURE));
      } else {
        differences.addAll(objects.between(other, object, Topic.STRUCTURE));
        compareParts(
            object, own, new ArrayList<>(foundParts.getOrDefault(other.id().oid(), List.of())));
      }
    }
  }

  /**
   * An index or a constraint under another name serves as well. What is left of {@code found} is
   * only on the target.
   */
  private void compareParts(DbObject table, List<DbObject> wanted, List<DbObject> found)
      throws SQLException {
    List<DbObject> unmatched = new ArrayList<>();
    for (DbObject part : wanted) {
      DbObject other =
          found.stream()
              .filter(each -> each.kind() == part.kind() && each.name().equals(part.name()))
              .findFirst()
              .orElse(null);
      if (other == null) {
        unmatched.add(part);
      } else {
        found.remove(other);
        differences.addAll(objects.between(other, part, topicOf(part, table)));
      }
    }
    for (DbObject part : unmatched) {
      DbObject other = found.stream().filter(each -> servesAs(each, part)).findFirst().orElse(null);
      if (!found.remove(other)) {
        noteMissing(part, topicOf(part, table));
      }
    }
    found.stream()
        .filter(part -> !part.is(Fact.INHERITED) && !part.is(Fact.PARENT_ID))
        .forEach(
            part ->
                differences.add(
                    new SchemaDifference(
                        topicOf(part, table),
                        part + " is only on the target",
                        objects.dropping(part))));
  }

  private void noteMissing(DbObject part, Topic topic) {
    if (!part.is(Fact.INHERITED) || !part.actsOnRows()) {
      differences.add(
          new SchemaDifference(topic, part + " is missing", objects.creating(List.of(part)), part));
    }
  }

  private static Topic topicOf(DbObject part, DbObject table) {
    return part.is(Kind.POLICY) && table.is(Fact.ROW_SECURITY) ? Topic.PROTECTION : Topic.STRUCTURE;
  }

  private static boolean servesAs(DbObject found, DbObject wanted) {
    return found.kind() == wanted.kind()
        && switch (wanted.kind()) {
          case SEQUENCE -> !found.differs(wanted, Fact.COLUMN);
          case INDEX, CONSTRAINT ->
              found.definition().equals(wanted.definition())
                  && !found.differs(wanted, Fact.UNIQUE)
                  && !found.is(Fact.INVALID);
          default -> false;
        };
  }
}
