package io.pgtrail.target.postgres.ddl;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.DdlRules;
import io.pgtrail.config.MapRule;
import io.pgtrail.mapping.DdlColumns;
import io.pgtrail.mapping.Fidelity;
import io.pgtrail.mapping.Renames;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.DdlScript;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.DdlOutcome;
import io.pgtrail.target.SessionRole;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableState;
import io.pgtrail.target.state.TableStates;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one DDL command means for a Replicat's target: which of its changes apply, under which
 * names, and what becomes of the rows. It writes nothing.
 */
public final class DdlPlan {

  final List<DdlCommand.Change> changes = new ArrayList<>();
  final List<DdlOutcome.Refill> refills = new ArrayList<>();
  final List<TableDescription> toEmpty = new ArrayList<>();

  /** The tables whose changes the DDL parameter takes. */
  final Set<Long> wanted = new HashSet<>();

  final Set<String> remarks = new LinkedHashSet<>();
  final DdlRecords records = new DdlRecords();

  /**
   * The tables that wait for a load, and whose stale rows may go if they keep the command from
   * working.
   */
  final Set<TableDescription> stale = new LinkedHashSet<>();

  private final DdlCommand command;
  private final Lsn commit;
  private final DdlApplier.Context context;
  private final Catalog catalog;
  private final TableStates states;
  private final Renames renames;
  private final Map<TableName, DdlScript.Rows> rows = new HashMap<>();

  DdlPlan(DdlCommand command, Lsn commit, DdlApplier.Context context) throws SQLException {
    this.command = command;
    this.commit = commit;
    this.context = context;
    this.catalog = new Catalog(context.session().connection());
    this.renames = new Renames(context.map());
    this.states = context.records().states();
    Map<Long, List<DdlCommand.Change>> families = new LinkedHashMap<>();
    command.changes().stream()
        .filter(this::isWanted)
        .map(command::withMissingValues)
        .map(this::withoutFiring)
        .forEach(
            change ->
                families
                    .computeIfAbsent(change.relation(), unused -> new ArrayList<>())
                    .add(change));
    for (Map.Entry<Long, List<DdlCommand.Change>> family : families.entrySet()) {
      if (family.getKey() != 0) {
        wanted.add(family.getKey());
        planTable(family.getKey(), family.getValue());
      } else {
        family.getValue().forEach(this::planOther);
      }
    }
  }

  /** A parent has no rows, and goes by its partitions. */
  DdlScript.Rows rowsOf(DbObject table) {
    return rows.getOrDefault(
        table.name(),
        !table.is("partitionKey")
            ? DdlScript.Rows.KEPT
            : rows.values().stream().max(Comparator.naturalOrder()).orElse(DdlScript.Rows.KEPT));
  }

  private boolean isMapped(DbObject object) {
    return object.lineage().isEmpty()
        ? context.map().schemaOf(object.name().schema()) != null
        : !context.map().routes(definitionOf(object, 0)).isEmpty();
  }

  private boolean isWanted(DdlCommand.Change change) {
    String covered = states.whyCovered(change, commit, context.map());
    if (covered != null) {
      remarks.add(covered);
      return false;
    }
    DdlRules.Scope scope =
        !Boolean.TRUE.equals(change.unmapped()) && change.both().anyMatch(this::isMapped)
            ? DdlRules.Scope.MAPPED
            : change.object().lineage().isEmpty() ? DdlRules.Scope.OTHER : DdlRules.Scope.UNMAPPED;
    if (!context.rules().takes(command.subject(change, scope), true)) {
      remarks.add(
          scope == DdlRules.Scope.MAPPED
              ? "The DDL parameter leaves it out."
              : "No TABLE or no MAP takes it.");
      return false;
    }
    if (context.rules().has(DdlRules.Option.NOCROSSUSER)
        && !change.object().owner().equals(command.role())) {
      remarks.add("NOCROSSUSER: the object belongs to " + change.object().owner() + ".");
      return false;
    }
    return true;
  }

  private DdlCommand.Change withoutFiring(DdlCommand.Change change) {
    DbObject after = change.after();
    if (after == null || !String.valueOf(after.fact("enabled")).startsWith("ENABLE ")) {
      return change;
    }
    remarks.add(
        after + " is enabled as an ordinary one, or it would act on the rows a second time.");
    return new DdlCommand.Change(change.before(), after.without("enabled"), change.unmapped());
  }

  private static TableDefinition definitionOf(DbObject object, long oid) {
    return TableDefinition.named((int) oid, object.lineage());
  }

  private void planOther(DdlCommand.Change change) {
    if (change.before() != null
        && change.after() != null
        && isMapped(change.before())
        && !isMapped(change.after())) {
      remarks.add(change.before() + " has left what the MAPs take, and stays as it is.");
    } else {
      DdlCommand.Change mapped = mapped(change, null, null);
      changes.add(mapped);
      if (change.renames() && change.object().kind() == DbObject.Kind.SCHEMA) {
        records.renameSchema(change, mapped);
      }
    }
  }

  private DdlCommand.Change mapped(
      DdlCommand.Change change, @Nullable TableName from, @Nullable TableName to) {
    return new DdlCommand.Change(
        change.before() == null ? null : renames.apply(change.before(), from),
        change.after() == null ? null : renames.apply(change.after(), to));
  }

  private void planTable(long oid, List<DdlCommand.Change> family) throws SQLException {
    DbObject before =
        family.stream()
            .map(DdlCommand.Change::before)
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(null);
    DbObject after =
        family.stream()
            .map(DdlCommand.Change::after)
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(null);
    DdlCommand.Change table =
        family.stream()
            .filter(change -> change.object().kind() == DbObject.Kind.TABLE)
            .findFirst()
            .orElse(null);
    boolean isNew = table != null && table.before() == null;
    List<TableMap.Route> from =
        isNew ? List.of() : routes(requireNonNullElse(before, after), oid, false);
    List<TableMap.Route> to =
        table != null && table.after() == null
            ? List.of()
            : routes(
                requireNonNullElse(after, before), oid, isNew || command.refillOf(oid) != null);
    if (from.isEmpty() && to.isEmpty()) {
      // INCLUDE UNMAPPED has asked for it, under its own name.
      family.forEach(change -> changes.add(mapped(change, null, null)));
    }
    for (TableMap.Route route : to) {
      TableMap.Route old =
          from.stream()
              .filter(other -> other.rule().equals(route.rule()))
              .findFirst()
              .orElse(from.size() == 1 && to.size() == 1 ? from.get(0) : null);
      planRoute(oid, family, table, old, route);
    }
    for (TableMap.Route old : to.isEmpty() ? from : List.<TableMap.Route>of()) {
      if (table != null && table.after() == null) {
        planDrop(oid, family, table.object(), old);
      } else {
        records.leave(oid, old);
        remarks.add(
            old.source()
                + " has left what the MAPs take, and "
                + old.target()
                + " stays as it is.");
      }
    }
  }

  /**
   * A partition that is yet to be made goes by its own name where the target's parent is
   * partitioned.
   */
  private List<TableMap.Route> routes(DbObject object, long oid, boolean mayBeMade)
      throws SQLException {
    Set<TableName> promised = new HashSet<>();
    for (List<TableMap.Route> levels :
        mayBeMade
            ? context.map().routes(definitionOf(object, oid))
            : List.<List<TableMap.Route>>of()) {
      if (levels.size() > 1
          && catalog
              .table(levels.get(1).target())
              .map(TableDescription::partitioned)
              .orElse(true)) {
        promised.add(levels.get(0).target());
      }
    }
    return context.planner().routes(definitionOf(object, oid), promised::contains);
  }

  private boolean isServed(TableMap.Route route) {
    TableState state = states.stateOf(route.target());
    if (state instanceof TableState.Retired) {
      remarks.add(route.target() + " has been taken over by another Replicat.");
      return false;
    }
    if (commit.isBefore(state.from())) {
      remarks.add(route.target() + " has been loaded as it was after this command.");
      return false;
    }
    return true;
  }

  private Fidelity fidelityOf(long oid, TableMap.Route route) throws SQLException {
    String other =
        context
            .records()
            .feedersOf(List.of(route.target()))
            .other(route.target(), List.of(RecordedSource.of((int) oid, route)));
    return Fidelity.of(route.rule().toggles())
        .and(Fidelity.named(command.departuresOf(oid)))
        .shared(other != null);
  }

  private void planDrop(
      long oid, List<DdlCommand.Change> family, DbObject table, TableMap.Route route)
      throws SQLException {
    if (!isServed(route)) {
      return;
    }
    Fidelity fidelity = fidelityOf(oid, route);
    if (!route.source().equals(table.name())) {
      records.doubt(route.target());
      remarks.add(
          "The rows of "
              + table.name()
              + " stay in "
              + route.target()
              + "; VERIFY with REPAIR removes them.");
    } else if (fidelity.isArchive() || fidelity.isShared()) {
      records.leave(oid, route);
      remarks.add(
          route.target() + " is not dropped, since it keeps deleted rows or others feed it too.");
    } else if (catalog.table(route.target()).isEmpty()) {
      records.drop(oid, route);
      remarks.add("The target has no " + route.target() + ".");
    } else {
      records.drop(oid, route);
      family.forEach(change -> changes.add(mapped(change, route.target(), null)));
    }
  }

  private void planRoute(
      long oid,
      List<DdlCommand.Change> given,
      DdlCommand.@Nullable Change table,
      TableMap.@Nullable Route old,
      TableMap.Route route)
      throws SQLException {
    if (!isServed(route) || (old != null && !isServed(old))) {
      return;
    }
    MapRule rule = route.rule();
    DdlCommand.Refill refill = command.refillOf(oid);
    boolean isFlattened = !route.source().equals(given.get(0).object().lineage().get(0));
    List<DdlCommand.Change> family =
        isFlattened
            ? List.of()
            : DdlColumns.apply(given, rule.rows(), rule.toggles(), rule.location(), true);
    TableDescription existing =
        catalog.table(old == null ? route.target() : old.target()).orElse(null);
    boolean enters = table != null && (old == null || (existing == null && refill != null));
    if (enters && old != null) {
      existing = catalog.table(route.target()).orElse(null);
    }
    if (!enters && old != null && !old.equals(route) && !isFlattened) {
      records.rename(oid, old, route);
    }
    if (existing == null && !enters) {
      planWithoutTable(oid, family, table != null, requireNonNullElse(old, route), route);
      return;
    }
    if (existing != null
        && !states.stateOf(existing.name()).streams()
        && !isFlattened
        && fidelityOf(oid, requireNonNullElse(old, route)).isMirror()
        && (table == null || ownColumns(table, route, existing).isEmpty())) {
      stale.add(existing);
    }
    for (DdlCommand.Change change : family) {
      DdlCommand.Change next =
          mapped(
              enters && change.after() != null
                  ? new DdlCommand.Change(null, change.after())
                  : change,
              requireNonNullElse(old, route).target(),
              route.target());
      if (!enters
          || (next.after() != null
              && (existing == null || next.object().kind() == DbObject.Kind.TABLE))) {
        addIfItFits(next, existing, enters);
      }
    }

    if (refill != null && rule.toggles().takes(RowChange.Kind.INSERT)) {
      planRefill(
          oid,
          requireNonNull(table),
          requireNonNullElse(old, route),
          route,
          existing,
          isFlattened,
          refill);
    } else if (refill != null && !refill.entered()) {
      rows.put(route.target(), DdlScript.Rows.STALE);
    } else if (enters
        && requireNonNull(table).before() != null
        && !table.object().is("partitionKey")
        && rule.toggles().takes(RowChange.Kind.INSERT)
        && !rule.toggles().writesHistory()) {
      // The Extract had it already, and so has sent no rows.
      refills.add(new DdlOutcome.Refill((int) oid, route, DdlOutcome.Mode.RELOAD, false));
    }
  }

  private void planWithoutTable(
      long oid,
      List<DdlCommand.Change> family,
      boolean altersTable,
      TableMap.Route old,
      TableMap.Route route)
      throws SQLException {
    if (!altersTable
        && Sql.holds(
            context.session().connection(),
            "SELECT to_regclass(?) IS NOT NULL",
            route.target().sql())) {
      // The triggers of a view, or the indexes of a materialized one.
      family.forEach(change -> changes.add(mapped(change, null, null)));
      return;
    }
    if (altersTable && states.stateOf(old.target()).streams()) {
      if (context.role() == SessionRole.REPLICAT) {
        throw new Fault(
            Code.DDL_MISMATCH,
            "The target has no table "
                + old.target()
                + ", which "
                + command.summary()
                + " changes.",
            "Run LOAD with CREATETABLES for it, or add a MAPEXCLUDE.");
      }
      records.miss(oid, route);
    }
    remarks.add("The target has no " + old.target() + ".");
  }

  private void addIfItFits(
      DdlCommand.Change change, @Nullable TableDescription existing, boolean enters)
      throws SQLException {
    DbObject object = change.object();
    if (object.kind() == DbObject.Kind.TABLE && existing != null) {
      requireColumns(
          requireNonNull(enters ? change.after() : change.before()),
          enters ? null : change.after(),
          existing);
      if (enters) {
        remarks.add(object.name() + " is on the target already, and is taken as it is.");
        return;
      }
    }
    List<TableName> parents =
        change
            .both()
            .flatMap(table -> table.parents().stream())
            .map(DbObject.Reference::name)
            .distinct()
            .toList();
    Set<TableName> known = new HashSet<>(catalog.existing(parents));
    changes.forEach(other -> known.add(other.object().name()));
    command.changes().stream()
        .filter(other -> other.object().kind() == DbObject.Kind.TABLE)
        .forEach(
            other ->
                Stream.ofNullable(renames.mapped(other.object().name(), null)).forEach(known::add));
    if (!known.containsAll(parents)) {
      changes.add(
          new DdlCommand.Change(
              change.before() == null ? null : change.before().standingAlone(),
              change.after() == null ? null : change.after().standingAlone()));
    } else if (object.isConstraint("f") && change.before() == null && !refersToMapped(object)) {
      remarks.add(object + " refers to a table that the target does not get.");
    } else {
      changes.add(change);
    }
  }

  private boolean refersToMapped(DbObject key) {
    return key.needs().stream()
        .allMatch(
            other ->
                !other.relation()
                    || other.id().oid() == key.tableOid()
                    || context.map().routeOf(other.name()) != null);
  }

  /**
   * A column that the target has of its own is no mismatch, nor a wider type, unless the command
   * changes that type.
   */
  private void requireColumns(DbObject expected, @Nullable DbObject after, TableDescription found) {
    for (DbObject.Member column : expected.members()) {
      TableDescription.ColumnDescription actual = found.columns().get(column.name());
      DbObject.Member next = after == null ? null : after.member(column.number());
      String type = String.valueOf(column.fact("type"));
      boolean isRetyped =
          next != null && !Objects.equals(next.fact("typeId"), column.fact("typeId"));
      if (actual == null
          ? column.number() > 0 && !column.is("generated")
          : isRetyped
              && !actual.isDomain()
              && !type.contains(".")
              && !List.of(type, String.valueOf(requireNonNull(next).fact("type")))
                  .contains(actual.typeWithModifier())) {
        throw new Fault(
            Code.DDL_MISMATCH,
            "Target table "
                + found.name()
                + " is not as the source had it "
                + (after == null ? "at " : "before ")
                + command.summary()
                + ": its column "
                + Identifiers.display(column.name())
                + (actual == null
                    ? " is missing."
                    : " is " + actual.typeWithModifier() + ", and not " + type + "."),
            "Alter it to fit, and start the Replicat again.");
      }
    }
  }

  private void planRefill(
      long oid,
      DdlCommand.Change table,
      TableMap.Route old,
      TableMap.Route route,
      @Nullable TableDescription existing,
      boolean isFlattened,
      DdlCommand.Refill refill)
      throws SQLException {
    Fidelity fidelity =
        existing == null ? Fidelity.MIRROR : fidelityOf(oid, old).shared(isFlattened);
    boolean onlyAdds =
        refill.entered()
            && (fidelity.isHistory()
                || (table.before() == null && (fidelity.isShared() || fidelity.isArchive())));
    if (existing == null || onlyAdds) {
      refills.add(
          new DdlOutcome.Refill((int) oid, route, DdlOutcome.Mode.INSERT, existing == null));
      return;
    }
    boolean canEmpty =
        !context.session().hasRows(existing)
            ? !fidelity.isShared() && !fidelity.isHistory()
            : fidelity.isMirror() && ownColumns(table, route, existing).isEmpty();
    if (!refill.entered()) {
      rows.put(
          route.target(),
          canEmpty
              ? DdlScript.Rows.EMPTIED
              : fidelity.isMirror() ? DdlScript.Rows.RELOADED : DdlScript.Rows.STALE);
    }
    boolean hasKey = existing.indexes().stream().anyMatch(TableDescription.Index::isKey);
    if (canEmpty) {
      toEmpty.add(existing);
      refills.add(new DdlOutcome.Refill((int) oid, route, DdlOutcome.Mode.INSERT, true));
    } else if (fidelity.isHistory()
        || (!refill.entered()
            && (!fidelity.followsUpdates() || (fidelity.isArchive() && !hasKey)))) {
      records.doubt(route.target());
      remarks.add(
          route.target()
              + " keeps rows as they once were, so they do not get the values that the command has made.");
    } else {
      refills.add(
          new DdlOutcome.Refill(
              (int) oid,
              route,
              fidelity.isArchive() && hasKey ? DdlOutcome.Mode.OVERWRITE : DdlOutcome.Mode.RELOAD,
              false));
    }
  }

  /** Those that the source does not fill, whose values emptying the table would lose. */
  private static Set<String> ownColumns(
      DdlCommand.Change table, TableMap.Route route, TableDescription existing) {
    Set<String> own = new HashSet<>(existing.columns().keySet());
    table
        .both()
        .flatMap(object -> object.members().stream())
        .forEach(column -> own.remove(column.name()));
    Stream.ofNullable(route.rule().rows().map())
        .flatMap(map -> map.assignments().stream())
        .forEach(assignment -> own.remove(assignment.name()));
    return own;
  }
}
