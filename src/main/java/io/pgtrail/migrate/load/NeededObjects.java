package io.pgtrail.migrate.load;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.mapping.Renames;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.snapshot.MappedSchema;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.ConstraintType;
import io.pgtrail.schema.Creation;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.DdlScript;
import io.pgtrail.schema.Descriptions;
import io.pgtrail.schema.Extensions;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.NotNulls;
import io.pgtrail.schema.Settings;
import io.pgtrail.schema.privileges.Roles;
import io.pgtrail.schema.privileges.TargetPrivileges;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.LeftToCutover;
import io.pgtrail.target.postgres.ddl.Checks;
import io.pgtrail.target.postgres.ddl.OptionalSteps;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * CREATETABLES: the tables, and what they need, under their mapped names. Each object has a
 * transaction of its own.
 */
final class NeededObjects implements SchemaWork {
  private final PipelineSpec spec;
  private final ApplySession session;
  private final Set<TableName> targets;
  private final List<DbObject> beforeRows;
  private final Map<TableName, List<DbObject>> indexes = new HashMap<>();
  private final List<DbObject> afterRows = new ArrayList<>();
  private final List<String> leftOut;
  private final Set<TableName> madeTables;
  private final int targetVersion;
  private final Map<String, DbObject> schemas = new HashMap<>();
  private final List<DbObject> defaultPrivileges = new ArrayList<>();

  /** {@code wholeSchemas} adds the sequences that stand alone, and lists what else there is. */
  NeededObjects(
      PipelineSpec spec,
      Connection source,
      ApplySession session,
      List<TargetTable> created,
      boolean wholeSchemas)
      throws SQLException {
    List<TargetTable> targetTables = TargetTable.asMapped(created);
    this.spec = spec;
    this.session = session;
    targetVersion = session.connection().getMetaData().getDatabaseMajorVersion();
    targets = targetTables.stream().map(TargetTable::target).collect(toSet());
    Set<TableName> existing = new HashSet<>(targets);
    SourceTable.all(session.connection()).forEach(table -> existing.add(table.name()));
    MappedSchema schema =
        new MappedSchema(spec, source, targetTables, existing::contains, spec.takesPrivileges());
    madeTables = schema.tables().stream().map(DbObject::name).collect(toSet());
    existing.addAll(madeTables);
    leftOut = new ArrayList<>(schema.leftOut());
    List<DbObject> first = new ArrayList<>(schema.tables());
    for (DbObject part : schema.parts()) {
      sort(part, first, existing);
    }
    List<DbObject> others = wholeSchemas ? schema.others(spec.schemas(source)) : List.of();
    others.stream().filter(object -> object.is(Kind.SEQUENCE)).forEach(first::add);
    List<DbObject> all = new ArrayList<>(first);
    all.addAll(afterRows);
    indexes.values().forEach(all::addAll);
    first.addAll(schema.neededBy(all));
    first.replaceAll(object -> NotNulls.forServer(object, targetVersion));
    beforeRows = Creation.inOrder(first);
    for (DbObject object : schema.schemasAndDefaults(spec.schemas(source))) {
      if (object.is(Kind.SCHEMA)) {
        schemas.put(object.name().name(), object);
      } else if (wholeSchemas) {
        defaultPrivileges.add(object);
      }
    }
    Set<DbObject.Id> made = first.stream().map(DbObject::id).collect(toSet());
    for (DbObject object : others) {
      if (!made.contains(object.id())
          && !object.is(Kind.EXTENSION)
          && new Descriptions(session.connection()).find(object) == null) {
        leftOut.add(object.toString());
      }
    }
    // Partitions come first, since a parent takes over their indexes. Foreign keys come last,
    // since each needs the unique index that it refers to.
    Map<TableName, DbObject> tables =
        schema.tables().stream()
            .collect(Collectors.toMap(DbObject::name, table -> table, (one, other) -> one));
    afterRows.sort(
        Comparator.comparing((DbObject part) -> part.is(ConstraintType.FOREIGN_KEY))
            .thenComparing(part -> -depth(part.requireTable(), tables)));
    if (!session.isReplica() && afterRows.removeIf(DbObject::actsOnRows)) {
      spec.leftToCutover().noteHeldBack(Kind.CONSTRAINT);
      spec.tell(Code.LEFT_OUT, LeftToCutover.notice("each foreign key", session.endpoint()));
    }
    session.connection().rollback();
  }

  private static int depth(TableName name, Map<TableName, DbObject> tables) {
    DbObject table = tables.get(name);
    return table == null || table.parents().isEmpty()
        ? 0
        : 1 + depth(table.parents().get(0).name(), tables);
  }

  private void sort(DbObject part, List<DbObject> first, Set<TableName> existing) {
    Renames renames = new Renames(spec.map());
    Predicate<TableName> isOnTarget =
        table ->
            spec.map().routeOf(table) != null && existing.contains(renames.mapped(table, null));
    if (part.is(Kind.SEQUENCE)) {
      first.add(part);
    } else if (part.is(Kind.TRIGGER)
        || part.is(Kind.RULE)
        || !NotNulls.isKnownTo(part, targetVersion)) {
      leftOut.add(part.toString());
    } else if (part.is(ConstraintType.FOREIGN_KEY)
        && !part.referencedTables().allMatch(isOnTarget)) {
      leftOut.add(part + ", which refers to a table that the target does not get");
    } else if (targets.contains(part.requireTable())
        && !part.is(ConstraintType.FOREIGN_KEY)
        && !part.isCheck()
        && !part.is(Kind.POLICY)) {
      indexes.computeIfAbsent(part.requireTable(), unused -> new ArrayList<>()).add(part);
    } else {
      afterRows.add(part);
    }
  }

  @Override
  public boolean creates(TargetTable targetTable) {
    return TargetTable.names(TargetTable.asMapped(List.of(targetTable))).stream()
        .anyMatch(targets::contains);
  }

  @Override
  public void create() throws SQLException {
    Descriptions target = new Descriptions(session.connection());
    Sql.execute(session.connection(), "SET check_function_bodies = off");
    session.connection().commit();
    Map<String, List<DbObject>> missingSchemas = new LinkedHashMap<>();
    for (String schema :
        Stream.concat(beforeRows.stream(), defaultPrivileges.stream())
            .map(object -> object.name().schema())
            .distinct()
            .toList()) {
      if (!schema.isEmpty() && !target.hasSchema(schema)) {
        missingSchemas.put(schema, Stream.ofNullable(schemas.get(schema)).toList());
      }
    }
    requireRoles(missingSchemas.values().stream().flatMap(List::stream));
    TargetPrivileges privileges =
        new TargetPrivileges(
            session.connection(),
            session.endpoint(),
            statement -> {},
            remark -> spec.notices().tell(Code.LEFT_OUT, remark));
    for (Map.Entry<String, List<DbObject>> schema : missingSchemas.entrySet()) {
      run(
          "schema " + Identifiers.display(schema.getKey()),
          session,
          () -> {
            execute(List.of("CREATE SCHEMA " + Identifiers.quote(schema.getKey())), session);
            privileges.give(schema.getValue());
          });
    }
    Map<TableName, List<DbObject>> sequences =
        beforeRows.stream()
            .filter(object -> object.is(Kind.SEQUENCE) && object.table() != null)
            .collect(Collectors.groupingBy(DbObject::requireTable));
    for (DbObject object : beforeRows) {
      if (target.find(object) == null) {
        List<DbObject> owned =
            object.is(Kind.TABLE) ? sequences.getOrDefault(object.name(), List.of()) : List.of();
        run(object.toString(), session, () -> create(object, owned, privileges));
      }
    }
    run("the default privileges", session, () -> privileges.give(defaultPrivileges));
    if (!leftOut.isEmpty()) {
      spec.notices()
          .tell(
              Code.LEFT_OUT,
              "CREATETABLES makes the tables and what they need. "
                  + (spec.takesPrivileges()
                      ? "These stay behind:\n"
                      : "Owners, grants and policies stay behind, and so do:\n")
                  + String.join("\n", leftOut)
                  + "\nCREATETABLES ALL brings a whole schema.");
      leftOut.clear();
    }
  }

  private void requireRoles(Stream<DbObject> newSchemas) throws SQLException {
    Stream<DbObject> others =
        Stream.of(beforeRows, afterRows, defaultPrivileges).flatMap(List::stream);
    Roles.of(Stream.concat(newSchemas, others).toList())
        .require(session.connection(), session.endpoint());
  }

  /** An object gets its privileges in the transaction that makes it, so none is ever too open. */
  private void create(DbObject object, List<DbObject> sequences, TargetPrivileges privileges)
      throws SQLException {
    make(object, session);
    for (DbObject sequence : sequences) {
      privileges.prepareTie(sequence);
      execute(Creation.tie(sequence), session);
    }
    set(object, session);
    if (object.is(Fact.BOUND)) {
      for (String check : Checks.spellAlike(session.connection(), object)) {
        session.runDdl(check, object.namedSchemas());
      }
      session.runDdl(Creation.attach(object), object.namedSchemas());
    }
    if (object.is(Kind.FUNCTION)) {
      privileges.guard(object);
    }
    if (object.table() == null || !madeTables.contains(object.table())) {
      privileges.give(Stream.concat(Stream.of(object), sequences.stream()).toList());
    }
  }

  @Override
  public void addIndexes(TargetTable targetTable, ApplySession worker) throws SQLException {
    for (DbObject index : indexes.getOrDefault(targetTable.target(), List.of())) {
      add(index, worker);
    }
  }

  @Override
  public boolean finish(boolean isLastTry) throws SQLException {
    for (DbObject index : indexes.values().stream().flatMap(List::stream).toList()) {
      add(index, session);
    }
    boolean finished = true;
    for (DbObject part : afterRows) {
      try {
        add(part, session);
      } catch (Fault fault) {
        finished = false;
        if (isLastTry) {
          spec.notices()
              .tell(
                  Code.LEFT_OUT,
                  "%s Once the Replicat has caught up, LOAD %s tries again."
                      .formatted(fault.problem(), spec.replicat().title()));
        }
      }
    }
    for (TableName table : madeTables) {
      if (!targets.contains(table)) {
        run(
            "the statistics of " + table,
            session,
            () -> session.runOn(List.of(table), "ANALYZE " + table.sql()));
      }
    }
    return finished;
  }

  private void add(DbObject part, ApplySession worker) throws SQLException {
    if (new Descriptions(worker.connection()).lacks(part)) {
      Sql.execute(worker.connection(), "SET LOCAL maintenance_work_mem = '256MB'");
      run(
          part.toString(),
          worker,
          () -> {
            make(part, worker);
            set(part, worker);
          });
    }
    worker.connection().rollback();
  }

  private void set(DbObject object, ApplySession worker) throws SQLException {
    for (DdlScript.Step step : Settings.of(null, object)) {
      OptionalSteps.set(
          worker, step, statement -> {}, remark -> spec.notices().tell(Code.LEFT_OUT, remark));
    }
  }

  private static void make(DbObject object, ApplySession worker) throws SQLException {
    try {
      for (String statement : Creation.of(object)) {
        worker.runDdl(statement, object.namedSchemas());
      }
    } catch (SQLException e) {
      if (object.is(Kind.EXTENSION) && !SqlFaults.isTransient(e)) {
        throw Extensions.refused(object, worker.endpoint(), e);
      }
      throw e;
    }
  }

  private static void execute(List<String> statements, ApplySession worker) throws SQLException {
    for (String statement : statements) {
      Sql.execute(worker.connection(), statement);
    }
  }

  private static void run(String what, ApplySession worker, ApplySession.Step work)
      throws SQLException {
    try {
      work.run();
      worker.commit();
    } catch (SQLException e) {
      if (SqlFaults.isTransient(e) && !SqlFaults.is(e, SqlFaults.DEADLOCK)) {
        throw e;
      }
      worker.connection().rollback();
      Endpoint target = worker.endpoint();
      throw new Fault(
          Code.CREATE_FAILED,
          "Could not create " + what + " in " + target + ": " + SqlFaults.message(e) + ".",
          (SqlFaults.is(e, SqlFaults.NO_RIGHT)
                  ? "Have an administrator create it, or run GRANT CREATE ON DATABASE %s TO %s; and GRANT CREATE on the schema."
                      .formatted(Identifiers.display(target.database()), target.role())
                  : "Create it by hand, or mend what the server names.")
              + " Then run the LOAD again.",
          e);
    }
  }
}
