package io.pgtrail.target.postgres.ddl;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.DdlRules;
import io.pgtrail.config.ErrorRules;
import io.pgtrail.mapping.Renames;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.concurrent.StopSignal;
import io.pgtrail.runtime.log.DdlHistory;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.Creation;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.Descriptions;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.DdlOutcome;
import io.pgtrail.target.SessionRole;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.LeftToCutover;
import io.pgtrail.target.postgres.Planner;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableStates;
import io.pgtrail.trail.TrailRecord;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Applies DDL commands in the batch's transaction, with the rows around them and the checkpoint, so
 * a crash repeats all of it or none. It never cascades, and so never drops what only the target
 * has.
 */
public final class DdlApplier {
  /** DDL that waits for a lock blocks all who queue behind it, so it times out and is retried. */
  private static final String SETTINGS =
      "SET LOCAL lock_timeout = '5s'; SET LOCAL check_function_bodies = off";

  /** The parts of an apply session that DDL uses. */
  public record Context(
      ApplySession session,
      TableMap map,
      Planner planner,
      StateTable records,
      ForeignKeys keys,
      DdlRules rules,
      SessionRole role,
      LeftToCutover.Stored leftToCutover) {}

  private final Context context;
  private final Connection connection;
  private final ChangeCounters counters;
  private final Notices notices;
  private final StopSignal stop;
  private final DdlHistory history;
  private final Descriptions target;

  /** The foreign keys that {@link #empty} has dropped, and {@link #restoreKeys} adds again. */
  private final List<DbObject> droppedKeys = new ArrayList<>();

  /** The statements that add again the NOT VALID checks which a refill's rows may break. */
  private final List<String> liftedChecks = new ArrayList<>();

  private final StepRunner runner;
  private final SharedTables shared;

  /** The statements of the present attempt, for the history and for a failure's message. */
  private final List<String> statements = new ArrayList<>();

  public DdlApplier(
      Context context,
      DdlHistory history,
      ChangeCounters counters,
      Notices notices,
      StopSignal stop) {
    this.context = context;
    this.connection = context.session().connection();
    this.counters = counters;
    this.notices = notices;
    this.stop = stop;
    this.history = history;
    this.target = new Descriptions(connection);
    this.shared = new SharedTables(context);
    this.runner = new StepRunner(context, statements, droppedKeys);
  }

  public DdlOutcome apply(TrailRecord record, DdlCommand command, Event.Begin transaction)
      throws SQLException {
    Lsn commit = transaction.commitLsn();
    restoreKeys(commit);
    SharedTables.Turn turn = shared.turn(command, targetsOf(command), commit);
    if (turn.behind() != null) {
      throw new ChangeFailure(record, turn.behind());
    }
    for (int attempt = 0; ; attempt++) {
      statements.clear();

      try {
        DdlPlan plan = context.session().guarded(() -> execute(command, commit, turn.ahead()));
        note(command, transaction, plan);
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
        liftedChecks.clear();
        context.records().reload();
        String state =
            e instanceof SQLException failure ? SqlFaults.state(failure) : SqlFaults.WRONG_STATE;
        if (StepRunner.UNDEFINED.contains(state) && isLeftToCreateTables(command)) {
          String reason = "The target lacks what it needs, and a load makes its table.";
          noteNotApplied(command, transaction, DdlHistory.Outcome.SKIPPED, reason);
          return DdlOutcome.notApplied(command);
        }
        Fault fault = e instanceof SQLException failure ? failed(command, failure) : (Fault) e;
        ErrorRules.Response response = context.rules().responseTo(state);
        if (attempt < response.retries() && !stop.isRequested()) {
          stop.pause(response.delay());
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
    StateTable records = context.records();
    List<TableName> targets = targetsOf(command).stream().filter(records.states()::has).toList();
    records.apply(targets, new TableEvent.Doubted(transaction.commitLsn()));
    String reason = fault.problem() + " DDLERROR says " + action + ".";
    noteNotApplied(command, transaction, DdlHistory.Outcome.NOT_REPLICATED, reason);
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

  private void note(DdlCommand command, Event.Begin transaction, DdlPlan plan) {
    String remarks = String.join(" ", plan.remarks);
    DdlHistory.Outcome outcome = DdlHistory.Outcome.SKIPPED;
    if (!statements.isEmpty() || !plan.refills.isEmpty()) {
      outcome = DdlHistory.Outcome.APPLIED;
      count(command, ChangeCounters.Measure.DDL);
    } else if (plan.remarks.isEmpty()) {
      outcome = DdlHistory.Outcome.NOT_REPLICATED;
      remarks = command.whyUnchanged();
      Stream.of(command.statement()).filter(text -> !text.isEmpty()).forEach(statements::add);
    }
    history.add(
        transaction, command.role(), command.summary(), outcome, remarks, List.copyOf(statements));
  }

  private void noteNotApplied(
      DdlCommand command, Event.Begin transaction, DdlHistory.Outcome outcome, String reason) {
    history.add(transaction, command.role(), command.summary(), outcome, reason, List.of());
  }

  private void count(DdlCommand command, ChangeCounters.Measure measure) {
    TableName name = command.countedAs();
    ChangeCounters.Flow flow =
        new ChangeCounters.Flow(null, name, new Renames(context.map()).onTarget(name));
    counters.counter(flow).count(measure);
  }

  private DdlPlan execute(DdlCommand command, Lsn commit, @Nullable String sharerAhead)
      throws SQLException {
    Sql.execute(connection, SETTINGS + "; SET CONSTRAINTS ALL IMMEDIATE");
    TargetCatalog catalog = new SessionCatalog(context, new Catalog(connection), sharerAhead);
    TableStates states = context.records().states();
    DdlPlan plan =
        new DdlPlan(
            command, commit, context.map(), context.rules(), context.role(), states, catalog);
    plan.remarks.addAll(
        new HashPartitionChanges(connection, context.records()).doubt(plan.changes(), commit));
    for (TableDescription table : plan.toEmpty) {
      empty(table);
    }
    runBesideStaleRows(plan, commit);
    for (DdlOutcome.Refill refill : plan.refills) {
      if (refill.mode() != DdlOutcome.Mode.RELOAD) {
        liftedChecks.addAll(Checks.liftUnvalidated(connection, refill.route().target()));
      }
    }
    plan.records.store(context.records(), context.map(), commit);
    Sql.execute(
        connection,
        "SET LOCAL lock_timeout = 0"
            + (context.session().isReplica() ? "" : "; SET CONSTRAINTS ALL DEFERRED"));
    return plan;
  }

  /**
   * Runs the steps. If stale rows break a new constraint or a cast, it deletes them and runs the
   * steps again, since a load will replace those rows anyway.
   */
  private void runBesideStaleRows(DdlPlan plan, Lsn commit) throws SQLException {
    if (!plan.stale.isEmpty()) {
      int before = statements.size();
      try {
        context.session().runGuarded(() -> runner.run(plan, commit));
        return;
      } catch (SQLException e) {
        if (!isAboutRows(e)) {
          throw e;
        }
        statements.subList(before, statements.size()).clear();
        context.records().reload();
        for (TableDescription table : plan.stale) {
          execute("DELETE FROM " + table.only());
        }
      }
    }
    runner.run(plan, commit);
  }

  /**
   * Empties a table by DELETE, since TRUNCATE would show it empty to older snapshots. The foreign
   * keys to it are dropped, since a change of the key's type would check them.
   */
  private void empty(TableDescription table) throws SQLException {
    List<DbObject.Id> keys =
        Sql.query(
            connection,
            """
            SELECT k.oid FROM (SELECT ?::oid) emptied(relation), pg_constraint k WHERE conrelid <> confrelid AND conparentid = 0
              AND confrelid IN (SELECT relation UNION SELECT relid FROM pg_partition_ancestors(relation))
            """,
            row -> new DbObject.Id("pg_constraint", row.getLong(1)),
            Sql.oidParameter(table.oid()));
    for (DbObject key : target.of(keys)) {
      execute(Creation.dropConstraint(key));
      droppedKeys.add(context.keys().asIntended(key));
    }
    execute("DELETE FROM " + table.only());
  }

  private void execute(String statement) throws SQLException {
    statements.add(statement);
    Sql.execute(connection, statement);
  }

  /** Whether a value could not be converted, or a constraint does not hold. */
  private static boolean isAboutRows(SQLException failure) {
    return SqlFaults.state(failure).matches("2[23].*");
  }

  private Fault failed(DdlCommand command, SQLException cause) {
    String statement = statements.isEmpty() ? "" : statements.get(statements.size() - 1);
    String state = SqlFaults.state(cause);
    Fault missingExtension = runner.missingExtension();
    if (missingExtension != null && StepRunner.UNDEFINED.contains(state)) {
      return missingExtension;
    }
    return new Fault(
        state.equals(SqlFaults.NO_RIGHT) ? Code.RIGHT_MISSING : Code.DDL_FAILED,
        "%s failed on the target: %s (SQLSTATE %s), in: %s."
            .formatted(
                command.summary(),
                SqlFaults.message(cause),
                state,
                statement.substring(0, Math.min(500, statement.length()))),
        remedy(cause)
            + ", and start the Replicat again. DDLERROR "
            + state
            + " IGNORE passes such commands over.",
        cause);
  }

  private String remedy(SQLException cause) {
    String role = context.session().endpoint().role();
    return switch (SqlFaults.state(cause)) {
      case SqlFaults.NO_RIGHT ->
          "Make " + role + " a member of the objects' owner, with CREATE on the schema";
      case StepRunner.HAS_DEPENDENTS ->
          runner.isHeldByTargetsOwn()
              ? "Only the target has what depends on it. Drop that yourself"
              : "Do on the target what the source's command has done";
      default ->
          isAboutRows(cause)
              ? "The target's rows do not allow it. Run VERIFY with REPAIR, or mend them yourself"
              : "Mend what the server names";
    };
  }

  /** Restores and validates foreign keys, once all rows of a transaction with DDL are applied. */
  public void endTransaction(Lsn commit) throws SQLException {
    restoreKeys(commit);
    context.keys().validate(commit);
  }

  /** The keys return NOT VALID, since they may hold only after the rest of the transaction. */
  private void restoreKeys(Lsn commit) throws SQLException {
    for (String statement : liftedChecks) {
      Sql.execute(connection, statement);
    }
    for (DbObject key : droppedKeys) {
      Set<TableName> refilling = Set.of(key.requireTable());
      for (String statement :
          context.keys().adding(key, key.referencedTables(), commit, refilling)) {
        context.session().runDdl(statement, key.namedSchemas());
      }
      context.keys().added(key);
    }
    droppedKeys.clear();
    liftedChecks.clear();
  }

  public void commit() {
    history.write(notices, context.rules().has(DdlRules.Option.REPORT));
  }

  public void rollBack() {
    history.rollBack();
    droppedKeys.clear();
    liftedChecks.clear();
  }
}
