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
import io.pgtrail.model.TableDefinition;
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
import io.pgtrail.target.Hold;
import io.pgtrail.target.Postponed;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.Planner;
import io.pgtrail.target.postgres.StreamingTables;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import io.pgtrail.trail.TrailRecord;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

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
      StreamingTables tables,
      ForeignKeys keys,
      DdlRules rules) {}

  private final Context context;
  private final Connection connection;
  private final GroupRun run;
  private final DdlHistory history;
  private final Descriptions target;

  /** The tables that take the rows which follow the last command, until those have come. */
  private final List<DdlPlan.Refill> awaited = new ArrayList<>();

  /** The tables whose rows follow a command that was left out, or has failed. */
  private final Set<Long> passedOver = new HashSet<>();

  /** The foreign keys that had to go while those tables are empty. */
  private final List<DbObject> droppedKeys = new ArrayList<>();

  public DdlApplier(Context context, GroupRun run) {
    this.context = context;
    this.connection = context.session().connection();
    this.run = run;
    this.history = new DdlHistory(run.home(), run.group());
    this.target = new Descriptions(connection);
  }

  public void apply(TrailRecord record, Event.Begin transaction) throws SQLException {
    DdlCommand command = DdlCommand.of((Event.Ddl) record.event());
    TableName loading =
        DdlGate.obstacle(
            command, transaction.commitLsn(), context.records().states(), context.map());
    if (loading != null) {
      throw new Postponed(
          new Hold(
              transaction.commitLsn(),
              "The load of "
                  + loading
                  + ", before which "
                  + command.summary()
                  + " cannot be applied."));
    }
    if (command.changes().stream()
        .anyMatch(
            change ->
                context
                        .records()
                        .states()
                        .whyCovered(change, transaction.commitLsn(), context.map())
                    == null)) {
      context.tables().guard(command, transaction.commitLsn());
    }
    passedOver.clear();
    command.refills().forEach(refill -> passedOver.add(refill.oid()));
    for (int attempt = 0; ; attempt++) {
      List<String> statements = new ArrayList<>();
      try {
        DdlPlan plan =
            context.session().guarded(() -> execute(command, transaction.commitLsn(), statements));
        passedOver.removeAll(plan.wanted);
        note(command, transaction, plan, statements);
        return;
      } catch (SQLException | Fault e) {
        if (e instanceof SQLException failure && SqlFaults.isTransient(failure)) {
          throw failure;
        }
        awaited.clear();
        droppedKeys.clear();
        context.records().reload();
        if (e instanceof SQLException failure
            && UNDEFINED.contains(SqlFaults.state(failure))
            && isLeftToCreateTables(command)) {
          history.add(
              transaction,
              command.role(),
              command.summary(),
              DdlHistory.Outcome.SKIPPED,
              "The target lacks what it needs, and a load makes its table.",
              List.of());
          return;
        }
        Fault fault =
            e instanceof SQLException failure ? failed(command, statements, failure) : (Fault) e;
        ErrorRules.Response response =
            context
                .rules()
                .responseTo(
                    e instanceof SQLException failure
                        ? SqlFaults.state(failure)
                        : SqlFaults.WRONG_STATE);
        if (attempt < response.retries() && !run.stop().isRequested()) {
          run.stop().pause(response.delay());
        } else if (response.action() == ErrorRules.Action.ABEND || attempt < response.retries()) {
          throw new ChangeFailure(record, fault);
        } else {
          for (DdlCommand.Change change : command.changes()) {
            if (change.relation() != 0) {
              context
                  .tables()
                  .doubt(
                      TableDefinition.named(0, change.object().lineage()), transaction.commitLsn());
            }
          }
          history.add(
              transaction,
              command.role(),
              command.summary(),
              DdlHistory.Outcome.NOT_REPLICATED,
              fault.problem() + " DDLERROR says " + response.action() + ".",
              List.of());
          count(
              command,
              response.action() == ErrorRules.Action.DISCARD
                  ? ChangeCounters.Measure.DISCARDS
                  : ChangeCounters.Measure.IGNORES);
          return;
        }
      }
    }
  }

  /**
   * Whether all that the command is about belongs to tables that the target does not have, and that
   * wait for a load.
   */
  private boolean isLeftToCreateTables(DdlCommand command) throws SQLException {
    List<TableName> targets =
        command.changes().stream()
            .filter(change -> change.relation() != 0)
            .flatMap(
                change ->
                    context
                        .map()
                        .nearest(TableDefinition.named(0, change.object().lineage()))
                        .stream())
            .map(TableMap.Route::target)
            .toList();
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
    for (DdlPlan.Refill refill : plan.refills) {
      if (refill.toEmpty() != null) {
        empty(refill.toEmpty(), statements);
      }
    }
    runBesideStaleRows(plan, commit, statements);
    plan.records.store(context.records(), context.map(), commit);
    for (DdlPlan.Missing table : plan.missing) {
      context.tables().miss(table.oid(), table.route(), commit, TableState.Cause.MISSING);
    }
    for (DdlPlan.Refill refill : plan.refills) {
      if (refill.isWhole()) {
        context
            .records()
            .update(
                refill.route().target(),
                record ->
                    record.state().isOwnedByLoad()
                        ? record
                        : record
                            .after(new TableEvent.Refilled())
                            .with(TableRecord.Contents.OURS)
                            .withSources(List.of()));
      }
      if (refill.how() == DdlPlan.Refilling.RELOADED) {
        reload(refill, commit);
      } else {
        awaited.add(refill);
      }
    }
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
          Stream.concat(plan.refills.stream(), awaited.stream())
              .map(refill -> refill.route().target())
              .collect(toSet());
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

  /** True once for a table whose rows have come with a command that was not applied. */
  public boolean missesRowsOf(TableDefinition table) {
    return passedOver.remove(Sql.oidParameter(table.oid()));
  }

  public boolean awaits(TableDefinition table) {
    return awaited.stream().anyMatch(refill -> refill.oid() == table.oid());
  }

  /** How the rows that a command has sent go to this target; null if they do not. */
  public DdlPlan.@Nullable Refilling refillingOf(TableDefinition table, TableMap.Route route) {
    return awaited.stream()
        .filter(
            refill -> refill.oid() == table.oid() && refill.route().target().equals(route.target()))
        .map(DdlPlan.Refill::how)
        .findFirst()
        .orElse(null);
  }

  /**
   * A table's rows have all come; or, unless {@code arrived}, take a load. Returns whether a
   * command had announced them.
   */
  public boolean endRefill(TableDefinition table, boolean arrived, Lsn commit) throws SQLException {
    List<DdlPlan.Refill> ended =
        awaited.stream().filter(refill -> refill.oid() == table.oid()).toList();
    awaited.removeAll(ended);
    for (DdlPlan.Refill refill : arrived ? List.<DdlPlan.Refill>of() : ended) {
      reload(refill, commit);
    }
    if (awaited.isEmpty()) {
      restoreKeys(commit);
    }
    return !ended.isEmpty();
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

  private void reload(DdlPlan.Refill refill, Lsn commit) throws SQLException {
    context.tables().miss(refill.oid(), refill.route(), commit, TableState.Cause.REWRITTEN);
  }

  public void commit() {
    history.write(run.notices(), context.rules().has(DdlRules.Option.REPORT));
  }

  public void rollBack() {
    history.rollBack();
    awaited.clear();
    droppedKeys.clear();
  }
}
