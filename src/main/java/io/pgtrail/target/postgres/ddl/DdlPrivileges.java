package io.pgtrail.target.postgres.ddl;

import io.pgtrail.schema.Creation;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.DdlCommand.Change;
import io.pgtrail.schema.DdlScript;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.privileges.Privileges;
import io.pgtrail.schema.privileges.Roles;
import io.pgtrail.schema.privileges.TargetPrivileges;
import io.pgtrail.target.postgres.ApplySession;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** What one command's steps need and leave to do for owners and grants. */
final class DdlPrivileges {
  private final ApplySession session;
  private final List<Change> changes;
  private final TargetPrivileges target;

  /** The objects that are to have the privileges and roles of their descriptions. */
  private final List<DbObject> wanted;

  private final List<DbObject> functions = new ArrayList<>();

  DdlPrivileges(ApplySession session, DdlPlan plan, Consumer<String> beforeStatement)
      throws SQLException {
    this.session = session;
    changes = plan.changes();
    target =
        new TargetPrivileges(
            session.connection(), session.endpoint(), beforeStatement, plan.remarks::add);
    wanted =
        changes.stream()
            .filter(change -> change.after() != null)
            .filter(change -> Privileges.areChanged(change) || dependsOnRoles(change.object()))
            .map(Change::object)
            .toList();
  }

  /** A function that becomes SECURITY DEFINER must have its owner, even if that is no news. */
  private static boolean dependsOnRoles(DbObject object) {
    return object.is(Kind.POLICY)
        || (object.is(Kind.FUNCTION) && object.definition().contains("SECURITY DEFINER"));
  }

  void requireRoles() throws SQLException {
    Roles.of(wanted).require(session.connection(), session.endpoint());
  }

  void before(DdlScript.Step step) throws SQLException {
    DbObject object = step.object();
    if (object.is(Kind.FUNCTION) && step.action() != DdlScript.Action.DROP) {
      functions.add(object);
    } else if (object.is(Kind.SEQUENCE)
        && object.table() != null
        && !object.is(Fact.IDENTITY)
        && step.statements().containsAll(Creation.tie(object))) {
      target.prepareTie(object);
    }
  }

  void finish() throws SQLException {
    for (DbObject function : functions) {
      target.guard(function);
    }
    for (Change change : changes) {
      if (change.after() == null && change.object().is(Kind.DEFAULT_PRIVILEGES)) {
        target.resetDefaults(change.object());
      }
    }
    target.give(wanted);
  }
}
