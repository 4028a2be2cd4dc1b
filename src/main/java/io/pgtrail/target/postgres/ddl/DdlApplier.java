package io.pgtrail.target.postgres.ddl;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.DdlRules;
import io.pgtrail.config.ErrorRules;
import io.pgtrail.mapping.Renames;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.log.DdlHistory;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.Creation;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.DdlScript;
import io.pgtrail.schema.Descriptions;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.DdlOutcome;
import io.pgtrail.target.SessionRole;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.Planner;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.trail.TrailRecord;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/**
 * Applies DDL commands in the batch's transaction, with the rows around them and the checkpoint, so
 * a crash repeats all of it or none. It never cascades, and so never drops what only the target
 * has.
 */
public final class DdlApplier {
  /** Others wait behind a statement that waits for its lock. The batch is then tried again. */
  private static final String SETTINGS =
      "SET LOCAL lock_timeout = '5s'; SET LOCAL check_function_bodies = off";

  private static final Set<String> UNDEFINED = Set.of("42P01", "42883", "42704", "42703", "3F000");
  private static final Set<DbObject.Kind> NOT_NEEDED_BY_ROWS =
      Set.of(DbObject.Kind.VIEW, DbObject.Kind.FUNCTION, DbObject.Kind.TRIGGER);

  /** What planning needs of a session. */
  public record Context(
      ApplySession session,
      TableMap map,
      Planner planner,
      StateTable records,
      ForeignKeys keys,
      DdlRules rules,
      SessionRole role) {}

  private final Context context;
  private final Connection connection;
  private final GroupRun run;
  private final DdlHistory history;
  private final Descriptions target;

  /** The foreign keys that had to go while those tables are empty. */
  private final List<DbObject> droppedKeys = new ArrayList<>();

  public DdlApplier(Context context, GroupRun run) {
    this.context = context;
    this.connection = context.session().connection();
    this.run = run;
    this.history = new DdlHistory(run.home(), run.group());
    this.target = new Descriptions(connection);
  }

  public DdlOutcome apply(TrailRecord record, DdlCommand command, Event.Begin transaction)
      throws SQLException {
    Lsn commit = transaction.commitLsn();
    restoreKeys(commit);
    for (int attempt = 0; ; attempt++) {
      List<String> statements = new ArrayList<>();
      try {
        DdlPlan plan = context.session().guarded(() -> execute(command, commit, statements));
        note(command, transaction, plan, statements);
        return new DdlOutcome(
            plan.refills,
            DdlOutcome.refilledBy(command).stream()
                .filter(oid -> !plan.wanted.contains(Sql.oidParameter(oid)))
                .collect(toSet()),
            Set.of());
      } catch (SQLException | Fault e) {
        if (e instanceof SQLException failure && SqlFaults.isTransient(failure)) {
          throw failure;
        }
        droppedKeys.clear();
        context.records().reload();
        String state =
            e instanceof SQLException failure ? SqlFaults.state(failure) : SqlFaults.WRONG_STATE;
        if (UNDEFINED.contains(state) && isLeftToCreateTables(command)) {
          history.add(
              transaction,
              command.role(),
              command.summary(),
              DdlHistory.Outcome.SKIPPED,
              "The target lacks what it needs, and a load makes its table.",
              List.of());
          return DdlOutcome.notApplied(command);
        }
        Fault fault =
            e instanceof SQLException failure ? failed(command, statements, failure) : (Fault) e;
        ErrorRules.Response response = context.rules().responseTo(state);
        if (attempt < response.retries() && !run.stop().isRequested()) {
          run.stop().pause(response.delay());
        } else if (response.action() == ErrorRules.Action.ABEND || attempt < response.retries()) {
          throw new ChangeFailure(record, fault);
        } else {
          passOver(command, transaction, fault, response.action());
          return DdlOutcome.notApplied(command);
        }
      }
    }
  }

  private void passOver(
      DdlCommand command, Event.Begin transaction, Fault fault, ErrorRules.Action action)
      throws SQLException {
    context
        .records()
        .apply(
            targetsOf(command).stream().filter(context.records().states()::has).toList(),
            new TableEvent.Doubted(transaction.commitLsn()));
    history.add(
        transaction,
        command.role(),
        command.summary(),
        DdlHistory.Outcome.NOT_REPLICATED,
        fault.problem() + " DDLERROR says " + action + ".",
        List.of());
    count(
        command,
        action == ErrorRules.Action.DISCARD
            ? ChangeCounters.Measure.DISCARDS
            : ChangeCounters.Measure.IGNORES);
  }

  private List<TableName> targetsOf(DdlCommand command) {
    return command.tables().stream()
        .flatMap(table -> context.map().nearest(table).stream())
        .map(TableMap.Route::target)
        .toList();
  }

  /**
   * Whether all that the command is about belongs to tables that the target does not have, and that
   * wait for a load.
   */
  private boolean isLeftToCreateTables(DdlCommand command) throws SQLException {
    List<TableName> targets = targetsOf(command);
    return !targets.isEmpty()
        && targets.stream().noneMatch(table -> context.records().states().stateOf(table).streams())
        && new Catalog(connection).existing(targets).isEmpty();
  }

  private void note(
      DdlCommand command, Event.Begin transaction, DdlPlan plan, List<String> statements) {
    boolean isApplied = !statements.isEmpty() || !plan.refills.isEmpty();
    if (isApplied) {
      count(command, ChangeCounters.Measure.DDL);
    }
    history.add(
        transaction,
        command.role(),
        command.summary(),
        isApplied
            ? DdlHistory.Outcome.APPLIED
            : plan.remarks.isEmpty()
                ? DdlHistory.Outcome.NOT_REPLICATED
                : DdlHistory.Outcome.SKIPPED,
        isApplied || !plan.remarks.isEmpty()
            ? String.join(" ", plan.remarks)
            : DdlHistory.OUT_OF_SCOPE,
        statements);
  }

  private void count(DdlCommand command, ChangeCounters.Measure measure) {
    TableName name = command.countedAs();
    run.progress()
        .changeCounters()
        .counter(
            new ChangeCounters.Flow(
                null,
                name,
                requireNonNullElse(new Renames(context.map()).mapped(name, null), name)))
        .count(measure);
  }

  private DdlPlan execute(DdlCommand command, Lsn commit, List<String> statements)
      throws SQLException {
    Sql.execute(connection, SETTINGS + "; SET CONSTRAINTS ALL IMMEDIATE");
    DdlPlan plan = new DdlPlan(command, commit, context);
    for (TableDescription table : plan.toEmpty) {
      empty(table, statements);
    }
    runBesideStaleRows(plan, commit, statements);
    plan.records.store(context.records(), context.map(), commit);
    Sql.execute(
        connection,
        "SET LOCAL lock_timeout = 0"
            + (context.session().isReplica() ? "" : "; SET CONSTRAINTS ALL DEFERRED"));
    return plan;
  }

  /**
   * The rows of a table that waits for a load may break a new constraint or a cast, and are of no
   * use.
   */
  private void runBesideStaleRows(DdlPlan plan, Lsn commit, List<String> statements)
      throws SQLException {
    if (!plan.stale.isEmpty()) {
      int before = statements.size();
      try {
        context
            .session()
            .guarded(
                () -> {
                  run(plan, commit, statements);
                  return true;
                });
        return;
      } catch (SQLException e) {
        if (!isAboutRows(e)) {
          throw e;
        }
        statements.subList(before, statements.size()).clear();
        context.records().reload();
        for (TableDescription table : plan.stale) {
          execute("DELETE FROM " + table.only(), statements);
        }
      }
    }
    run(plan, commit, statements);
  }

  private void run(DdlPlan plan, Lsn commit, List<String> statements) throws SQLException {
    // One source table may go to several targets, each with its own copy of every change.
    for (List<DdlCommand.Change> changes : apart(plan.changes)) {
      for (DdlScript.Step step : DdlScript.of(changes, plan::rowsOf)) {
        run(step, plan, commit, statements);
      }
    }
  }

  private static Collection<List<DdlCommand.Change>> apart(List<DdlCommand.Change> changes) {
    Map<DbObject.Id, Integer> seen = new HashMap<>();
    return changes.stream()
        .collect(
            Collectors.groupingBy(
                change -> seen.merge(change.object().id(), 1, Integer::sum),
                TreeMap::new,
                Collectors.toList()))
        .values();
  }

  /**
   * By DELETE, so that a reader sees the old rows or the new. Changing a key's type would check the
   * foreign keys to it.
   */
  private void empty(TableDescription table, List<String> statements) throws SQLException {
    for (DbObject key :
        target.of(
            Sql.query(
                connection,
                "SELECT oid FROM pg_constraint WHERE confrelid = ?::oid AND conrelid <> confrelid AND conparentid = 0",
                row -> new DbObject.Id("pg_constraint", row.getLong(1)),
                Sql.oidParameter(table.oid())))) {
      execute(
          "ALTER TABLE "
              + key.requireTable().sql()
              + " DROP CONSTRAINT "
              + Identifiers.quote(key.name().name()),
          statements);
      droppedKeys.add(key);
    }
    execute("DELETE FROM " + table.only(), statements);
  }

  private void run(DdlScript.Step step, DdlPlan plan, Lsn commit, List<String> statements)
      throws SQLException {
    DbObject object = step.object();
    boolean exists = target.find(object) != null;
    if (step.action() == DdlScript.Action.CREATE
        ? exists && object.kind() != DbObject.Kind.FUNCTION
        : !exists) {
      // What goes with something else has come or gone with that.
      if (object.table() == null || step.action() == DdlScript.Action.ALTER) {
        plan.remarks.add(
            exists
                ? "The target has " + object + " already."
                : "The target has no " + object + ".");
      }
      return;
    }

    if (step.action() != DdlScript.Action.DROP) {
      for (String schema :
          plan.changes.stream()
              .filter(
                  change ->
                      change.after() != null && change.object().kind() != DbObject.Kind.SCHEMA)
              .map(change -> change.object().name().schema())
              .distinct()
              .toList()) {
        if (object.kind() != DbObject.Kind.SCHEMA && !target.hasSchema(schema)) {
          execute("CREATE SCHEMA " + Identifiers.quote(schema), statements);
        }
      }
    }
    if (object.isConstraint("f") && step.action() == DdlScript.Action.CREATE) {
      Renames renames = new Renames(context.map());
      Set<TableName> refilling =
          plan.refills.stream().map(refill -> refill.route().target()).collect(toSet());
      runAll(
          step,
          context
              .keys()
              .adding(
                  object,
                  step.statements(),
                  referencedBy(
                      object, name -> requireNonNullElse(renames.mapped(name, null), name)),
                  commit,
                  refilling),
          plan,
          statements);
      context.keys().added(object);
    } else {
      runAll(step, step.statements(), plan, statements);
    }
  }

  private static List<TableName> referencedBy(DbObject key, UnaryOperator<TableName> onTarget) {
    return key.needs().stream()
        .filter(other -> other.relation() && other.id().oid() != key.tableOid())
        .map(other -> onTarget.apply(other.name()))
        .toList();
  }

  private void runAll(DdlScript.Step step, List<String> all, DdlPlan plan, List<String> statements)
      throws SQLException {
    DbObject object = step.object();
    int before = statements.size();
    boolean isOptional =
        NOT_NEEDED_BY_ROWS.contains(object.kind()) || object.kind() == DbObject.Kind.SCHEMA;
    Sql.Work<Boolean> work =
        () -> {
          for (String statement : all) {
            execute(statement, statements);
          }
          return true;
        };
    try {
      boolean unused = isOptional ? context.session().guarded(work) : work.run();
    } catch (SQLException e) {
      boolean isStillUsed = SqlFaults.is(e, "2BP01") && object.kind() == DbObject.Kind.SCHEMA;
      if (!isOptional || !(UNDEFINED.contains(SqlFaults.state(e)) || isStillUsed)) {
        throw e;
      }
      statements.subList(before, statements.size()).clear();
      plan.remarks.add("For " + object + ", the target says: " + SqlFaults.message(e) + ".");
    }
  }

  private void execute(String statement, List<String> statements) throws SQLException {
    statements.add(statement);
    Sql.execute(connection, statement);
  }

  /** A value that cannot be converted, or a constraint that does not hold. */
  private static boolean isAboutRows(SQLException failure) {
    return SqlFaults.state(failure).matches("2[23].*");
  }

  private Fault failed(DdlCommand command, List<String> statements, SQLException cause) {
    String statement = statements.isEmpty() ? "" : statements.get(statements.size() - 1);
    return new Fault(
        SqlFaults.is(cause, SqlFaults.NO_RIGHT) ? Code.RIGHT_MISSING : Code.DDL_FAILED,
        command.summary()
            + " failed on the target: "
            + SqlFaults.message(cause)
            + " (SQLSTATE "
            + SqlFaults.state(cause)
            + "), in: "
            + statement.substring(0, Math.min(500, statement.length()))
            + ".",
        (SqlFaults.is(cause, SqlFaults.NO_RIGHT)
                ? "Make "
                    + context.session().endpoint().role()
                    + " a member of the objects' owner, with CREATE on the schema"
                : SqlFaults.is(cause, "2BP01")
                    ? "Only the target has what depends on it. Drop that yourself"
                    : isAboutRows(cause)
                        ? "The target's rows do not allow it. Run VERIFY with REPAIR, or mend them yourself"
                        : "Mend what the server names")
            + ", and start the Replicat again. DDLERROR "
            + SqlFaults.state(cause)
            + " IGNORE passes such commands over.",
        cause);
  }

  /** For a transaction that has had DDL, once all its rows are applied. */
  public void endTransaction(Lsn commit) throws SQLException {
    restoreKeys(commit);
    context.keys().validate(commit);
  }

  /** They come back unchecked, since the rest of the transaction may be what makes them hold. */
  private void restoreKeys(Lsn commit) throws SQLException {
    for (DbObject key : droppedKeys) {
      for (String statement :
          context
              .keys()
              .adding(
                  key,
                  Creation.of(key),
                  referencedBy(key, name -> name),
                  commit,
                  Set.of(key.requireTable()))) {
        Sql.execute(connection, statement);
      }
      context.keys().added(key);
    }
    droppedKeys.clear();
  }

  public void commit() {
    history.write(run.notices(), context.rules().has(DdlRules.Option.REPORT));
  }

  public void rollBack() {
    history.rollBack();

    droppedKeys.clear();
  }
}
