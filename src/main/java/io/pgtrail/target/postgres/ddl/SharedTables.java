package io.pgtrail.target.postgres.ddl;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.DdlCommand.Change;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.SessionRole;
import io.pgtrail.target.postgres.checkpoint.GroupRows;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Takes turns with the other Replicats that bring rows of the same source tables into the same
 * target tables, as by {@code @RANGE}. The first to reach a command applies it, once the others
 * have no older rows that it would lock out.
 */
final class SharedTables {
  private final DdlApplier.Context context;

  /**
   * The transaction before which this Replicat has last committed, so that the others see how far
   * it is.
   */
  private Lsn arrivedAt = Lsn.ZERO;

  SharedTables(DdlApplier.Context context) {
    this.context = context;
  }

  /**
   * What the others mean for a command. {@code ahead} names one that is past it, and {@code behind}
   * says why it has to wait.
   */
  record Turn(@Nullable String ahead, @Nullable Fault behind) {}

  Turn turn(DdlCommand command, List<TableName> targets, Lsn commit) throws SQLException {
    if (targets.isEmpty()
        || command.changes().stream()
            .anyMatch(change -> change.before() == null && change.object().is(Kind.TABLE))) {
      return new Turn(null, null);
    }
    List<TableDefinition> sources = command.tables();
    List<GroupRows> sharers =
        context
            .records()
            .feedersOf(targets)
            .sharers(
                source ->
                    sources.stream()
                        .anyMatch(
                            table ->
                                table.oid() == source.oid() || table.name().equals(source.name())));
    if (sharers.isEmpty()) {
      return new Turn(null, null);
    }
    Connection connection = context.session().connection();
    // Whoever has had this lock has committed its DDL together with its checkpoint.
    Sql.strings(
        connection,
        "SELECT pg_advisory_xact_lock(hashtext('pgtrail shared tables'), hashtext(?))",
        sharers.get(0).source());
    Map<String, Lsn> others = new TreeMap<>();
    for (GroupRows other : sharers) {
      other.checkpointLsn(connection).ifPresent(lsn -> others.put(other.group(), lsn));
    }
    Optional<String> ahead =
        others.keySet().stream()
            .filter(group -> commit.isBefore(others.getOrDefault(group, Lsn.ZERO)))
            .findFirst();
    if (ahead.isPresent()
        || context.role() != SessionRole.REPLICAT
        || (command.refills().isEmpty()
            && command.changes().stream().allMatch(SharedTables::admitsOlderRows))) {
      return new Turn(ahead.orElse(null), null);
    }
    // The first refusal makes the earlier transactions commit, and only then does the own
    // checkpoint say where the others must be.
    Lsn own = context.records().owner().checkpointLsn(connection).orElse(Lsn.ZERO);
    boolean hasArrived = arrivedAt.equals(commit);
    arrivedAt = commit;
    List<String> behind =
        others.keySet().stream()
            .filter(group -> !hasArrived || others.getOrDefault(group, own).isBefore(own))
            .toList();
    return new Turn(
        null,
        behind.isEmpty()
            ? null
            : new Fault(
                Code.WAITING,
                "%s waits for REPLICAT %s, which shares %s and has yet to reach it."
                    .formatted(command.summary(), String.join(", ", behind), targets.get(0)),
                "Start that Replicat, or delete it if it is no longer needed."));
  }

  /** Whether rows that were written before a change mean the same after it. */
  static boolean admitsOlderRows(Change change) {
    DbObject before = change.before();
    DbObject after = change.after();
    if (after == null) {
      return true;
    }
    if (before == null || !after.is(Kind.TABLE)) {
      return !after.is(Kind.CONSTRAINT) && !after.is(Fact.UNIQUE);
    }
    return !change.renames()
        && before.parents().equals(after.parents())
        && before.members().stream().allMatch(old -> after.member(old.number()) != null)
        && after.members().stream()
            .allMatch(column -> isAlike(before.member(column.number()), column));
  }

  private static boolean isAlike(DbObject.@Nullable Member old, DbObject.Member column) {
    return old == null
        ? !column.is(Fact.NOT_NULL) && !column.is(Fact.DEFAULT) && !column.is(Fact.MISSING)
        : old.name().equals(column.name())
            && !old.differs(column, Fact.TYPE_ID)
            && (old.is(Fact.NOT_NULL) || !column.is(Fact.NOT_NULL));
  }

  /**
   * Whether a table with these columns still lacks a change that another Replicat is past, as when
   * that one applies no DDL. A drop never counts, since the column may be a later one of the same
   * name.
   */
  static boolean isStillDue(Change table, TableDescription found) {
    DbObject before = table.before();
    DbObject after = table.after();
    if (before == null
        || after == null
        || !before.parents().equals(after.parents())
        || before.members().stream().anyMatch(old -> after.member(old.number()) == null)) {
      return false;
    }
    List<String> named =
        table
            .both()
            .flatMap(object -> object.members().stream())
            .map(DbObject.Member::name)
            .toList();
    return found.columns().keySet().stream()
            .filter(named::contains)
            .toList()
            .equals(before.members().stream().map(DbObject.Member::name).toList())
        && before.members().stream()
            .allMatch(
                old -> {
                  DbObject.Member column = after.member(old.number());
                  TableDescription.ColumnDescription actual = found.columns().get(old.name());
                  return column == null
                      || actual == null
                      || !old.differs(column, Fact.TYPE_ID)
                      || actual.typeWithModifier().equals(old.fact(Fact.TYPE));
                });
  }
}
