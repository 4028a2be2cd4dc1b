package io.pgtrail.target.postgres.ddl;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.mapping.Renames;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.ConstraintType;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.DdlScript.Action;
import io.pgtrail.schema.DdlScript.Step;
import io.pgtrail.schema.Descriptions;
import io.pgtrail.schema.Extensions;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.LeftToCutover;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs the steps of a plan, and decides which of them the target can do without. */
final class StepRunner {
  static final Set<String> UNDEFINED = Set.of("42P01", "42883", "42704", "42703", "3F000");
  static final String HAS_DEPENDENTS = "2BP01";
  private static final String STILL_INHERITED = "42P16";
  private static final String OUT_OF_BOUNDS = "22023";

  /** Rows need none of these, so a step for one is skipped if the target lacks what it names. */
  private static final Set<Kind> OPTIONAL =
      EnumSet.of(
          Kind.VIEW,
          Kind.FUNCTION,
          Kind.TRIGGER,
          Kind.SCHEMA,
          Kind.RULE,
          Kind.OPERATOR,
          Kind.TEXT_SEARCH_CONFIGURATION);

  /**
   * These may take a superuser, or files on the server. Their absence matters only once something
   * needs them.
   */
  private static final Set<Kind> MAY_BE_REFUSED =
      EnumSet.of(
          Kind.EXTENSION,
          Kind.CAST,
          Kind.CONVERSION,
          Kind.OPERATOR_CLASS,
          Kind.OPERATOR_FAMILY,
          Kind.STATISTICS,
          Kind.TEXT_SEARCH_PARSER,
          Kind.TEXT_SEARCH_TEMPLATE,
          Kind.TEXT_SEARCH_DICTIONARY);

  private final DdlApplier.Context context;
  private final ApplySession session;
  private final Descriptions target;
  private final List<String> statements;
  private final List<DbObject> droppedKeys;

  /** The drops that have failed because of something that a later one may remove. */
  private final List<Step> waiting = new ArrayList<>();

  /** The schemas in which the functions of the present command may look for what they name. */
  private List<String> schemas = List.of();

  private boolean isHeldByTargetsOwn;
  private @Nullable Fault missingExtension;

  /**
   * @param statements gets those that are run, the last of which may have failed
   * @param droppedKeys the foreign keys that are to return, unless a step drops them too
   */
  StepRunner(DdlApplier.Context context, List<String> statements, List<DbObject> droppedKeys) {
    this.context = context;
    this.session = context.session();
    this.target = new Descriptions(session.connection());
    this.statements = statements;
    this.droppedKeys = droppedKeys;
  }

  void run(DdlPlan plan, Lsn commit) throws SQLException {
    waiting.clear();
    isHeldByTargetsOwn = false;
    missingExtension = null;
    schemas =
        plan.changes().stream()
            .flatMap(change -> change.object().namedSchemas().stream())
            .distinct()
            .toList();
    DdlPrivileges privileges = new DdlPrivileges(session, plan, statements::add);
    privileges.requireRoles();
    List<Step> steps = plan.steps(session.connection().getMetaData().getDatabaseMajorVersion());
    for (Step step : steps) {
      if (step.action() != Action.DROP) {
        finishDrops(plan, steps);
      }
      privileges.before(step);
      run(step, plan, commit);
    }
    finishDrops(plan, steps);
    privileges.finish();
  }

  /** Whether the failed step was held up by a dependent object that the source does not have. */
  boolean isHeldByTargetsOwn() {
    return isHeldByTargetsOwn;
  }

  /** Returns why the last plan had to do without an extension, which explains a later failure. */
  @Nullable Fault missingExtension() {
    return missingExtension;
  }

  private void finishDrops(DdlPlan plan, List<Step> steps) throws SQLException {
    while (!waiting.isEmpty()) {
      List<Step> again = List.copyOf(waiting);
      waiting.clear();
      for (Step step : again) {
        if (isDue(step, plan)) {
          attempt(step, plan, true);
        }
      }
      if (waiting.size() == again.size()) {
        Step step =
            again.stream().filter(one -> !isNeededBy(again, one)).findFirst().orElse(again.get(0));
        waiting.remove(step);
        isHeldByTargetsOwn =
            !isNeededBy(again, step)
                && steps.stream()
                    .noneMatch(
                        other ->
                            other.action() == Action.CREATE
                                && other.object().name().equals(step.object().name()));
        dropShells(step.object());
        attempt(step, plan, false);
        isHeldByTargetsOwn = false;
      }
    }
  }

  /**
   * The server makes a shell for an operator's missing commutator or negator, and no command tells
   * of it.
   */
  private void dropShells(DbObject needed) throws SQLException {
    if (Set.of("pg_type", "pg_class", "pg_namespace").contains(needed.id().catalog())) {
      execute(
          Sql.strings(
              session.connection(),
              """
              SELECT 'DROP OPERATOR ' || oid::regoperator FROM pg_operator
              WHERE oprcode = 0 AND (to_regtype(?) IN (oprleft, oprright) OR (? AND oprnamespace = to_regnamespace(?)))
              """,
              needed.name().sql(),
              needed.is(Kind.SCHEMA),
              needed.quotedName()));
    }
  }

  private static boolean isNeededBy(List<Step> steps, Step step) {
    return steps.stream()
        .map(Step::object)
        .anyMatch(other -> !other.equals(step.object()) && other.needs(step.object()));
  }

  /** Whether the target lacks what the step creates, or has what it changes. */
  private boolean isDue(Step step, DdlPlan plan) throws SQLException {
    DbObject object = step.object();
    boolean creates = step.action() == Action.CREATE;
    if (creates ? object.is(Kind.FUNCTION) || target.lacks(object) : target.find(object) != null) {
      return true;
    }
    // A part of a table comes and goes with other objects, so that needs no remark.
    if (object.table() == null || step.action().alters()) {
      plan.remarks.add("The target has " + (creates ? object + " already." : "no " + object + "."));
    }
    return false;
  }

  private void run(Step step, DdlPlan plan, Lsn commit) throws SQLException {
    DbObject object = step.object();
    if (step.action() == Action.DROP && object.is(ConstraintType.FOREIGN_KEY)) {
      droppedKeys.removeIf(key -> key.sql().equals(object.sql()));
    }
    if (!isDue(step, plan)) {
      return;
    }
    if (step.action() == Action.CREATE && object.actsOnRows() && !session.isReplica()) {
      context.leftToCutover().noteHeldBack(object.kind());
      plan.remarks.add(LeftToCutover.notice(object.toString(), session.endpoint()));
      return;
    }
    if (!object.is(Kind.EXTENSION)) {
      createSchemas(step, plan);
    }
    if (step.action() == Action.JOIN) {
      execute(Checks.spellAlike(session.connection(), object));
    }
    if (step.action() == Action.SET || step.action() == Action.SET_IDENTITY) {
      OptionalSteps.set(session, step, statements::add, plan.remarks::add);
    } else if (object.is(ConstraintType.FOREIGN_KEY) && step.action() == Action.CREATE) {
      Set<TableName> refilling =
          plan.refills.stream().map(refill -> refill.route().target()).collect(toSet());
      Stream<TableName> referenced =
          object.referencedTables().map(new Renames(context.map())::onTarget);
      execute(context.keys().adding(object, referenced, commit, refilling));
      context.keys().added(object);
    } else if (step.action() == Action.DROP
        || object.is(Kind.SEQUENCE)
        || OPTIONAL.contains(object.kind())
        || MAY_BE_REFUSED.contains(object.kind())) {
      attempt(step, plan, step.action() == Action.DROP);
    } else {
      execute(step.statements());
    }
  }

  private void createSchemas(Step step, DdlPlan plan) throws SQLException {
    if ((step.action() == Action.CREATE || step.action().alters())
        && !step.object().is(Kind.SCHEMA)) {
      for (String schema : plan.schemas()) {
        if (!target.hasSchema(schema)) {
          execute(List.of("CREATE SCHEMA " + Identifiers.quote(schema)));
        }
      }
    }
  }

  /** Runs a step whose failure need not be that of the command. */
  private void attempt(Step step, DdlPlan plan, boolean mayWait) throws SQLException {
    DbObject object = step.object();
    int before = statements.size();
    try {
      session.runGuarded(
          () -> {
            if (object.is(Kind.EXTENSION)) {
              createSchemas(step, plan);
            }
            execute(step.statements());
          });
    } catch (SQLException e) {
      String state = SqlFaults.state(e);
      String refusal = "For " + object + ", the target says: " + SqlFaults.message(e) + ".";
      boolean restarts = object.is(Kind.SEQUENCE) && state.equals(OUT_OF_BOUNDS);
      if (mayWait && (state.equals(HAS_DEPENDENTS) || state.equals(STILL_INHERITED))) {
        waiting.add(step);
      } else if (MAY_BE_REFUSED.contains(object.kind()) && !SqlFaults.isTransient(e)) {
        if (object.is(Kind.EXTENSION) && step.action() == Action.CREATE) {
          missingExtension = Extensions.refused(object, session.endpoint(), e);
        }
        plan.remarks.add(
            refusal + " An administrator can run: " + String.join("; ", step.statements()) + ";");
      } else if ((OPTIONAL.contains(object.kind()) && UNDEFINED.contains(state))
          || (object.is(Kind.SCHEMA) && state.equals(HAS_DEPENDENTS))) {
        plan.remarks.add(refusal);
      } else if (!restarts) {
        throw e;
      }
      statements.subList(before, statements.size()).clear();
      execute(restarts ? step.restarting() : List.of());
    }
  }

  private void execute(List<String> all) throws SQLException {
    for (String statement : all) {
      statements.add(statement);
      session.runDdl(statement, schemas);
    }
  }
}
