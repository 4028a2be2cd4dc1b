package io.pgtrail.target.postgres.ddl;

import static java.util.Comparator.naturalOrder;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.DdlRules;
import io.pgtrail.config.MapRule;
import io.pgtrail.mapping.DdlColumns;
import io.pgtrail.mapping.Fidelity;
import io.pgtrail.mapping.Renames;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.TableMap.Route;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.ConstraintType;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.DdlCommand.Change;
import io.pgtrail.schema.DdlScript;
import io.pgtrail.schema.DdlScript.Rows;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.NotNulls;
import io.pgtrail.schema.Operators;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.DdlOutcome;
import io.pgtrail.target.DdlOutcome.Mode;
import io.pgtrail.target.SessionRole;
import io.pgtrail.target.state.TableState;
import io.pgtrail.target.state.TableStates;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one DDL command means for a Replicat's target: which of its changes apply, under which
 * names, and what becomes of the rows. It writes nothing.
 */
public final class DdlPlan {
  final List<DdlOutcome.Refill> refills = new ArrayList<>();
  final List<TableDescription> toEmpty = new ArrayList<>();

  /** The tables whose changes the DDL parameter takes. */
  final Set<Long> wanted = new HashSet<>();

  final Set<String> remarks = new LinkedHashSet<>();
  final DdlRecords records = new DdlRecords();

  /** The tables that wait for a load. Their rows may be deleted if they make the command fail. */
  final Set<TableDescription> stale = new LinkedHashSet<>();

  private final DdlCommand command;
  private final Lsn commit;
  private final TableMap map;
  private final DdlRules rules;
  private final SessionRole role;
  private final TargetCatalog catalog;
  private final TableStates states;
  private final Renames renames;
  private final List<Change> changes = new ArrayList<>();
  private final Map<TableName, Rows> rows = new HashMap<>();

  DdlPlan(
      DdlCommand command,
      Lsn commit,
      TableMap map,
      DdlRules rules,
      SessionRole role,
      TableStates states,
      TargetCatalog catalog)
      throws SQLException {
    this.command = command;
    this.commit = commit;
    this.map = map;
    this.rules = rules;
    this.role = role;
    this.states = states;
    this.catalog = catalog;
    this.renames = new Renames(map);
    Set<Long> carried = carriedBySchema();
    Map<Long, List<Change>> families =
        command.changes().stream()
            .filter(change -> !carried.contains(change.relation()))
            .filter(this::isWanted)
            .map(command::withMissingValues)
            .map(this::withoutFiring)
            .collect(groupingBy(Change::relation, LinkedHashMap::new, toList()));
    for (Map.Entry<Long, List<Change>> family : families.entrySet()) {
      if (family.getKey() != 0) {
        wanted.add(family.getKey());
        planTable(family.getKey(), family.getValue());
      } else {
        family.getValue().forEach(this::planOther);
      }
    }
    planNeeded();
  }

  /** Returns the tables that the rename of their schema on the target takes along. */
  private Set<Long> carriedBySchema() {
    if (command.changes().stream()
        .noneMatch(
            change ->
                change.renames()
                    && change.object().is(Kind.SCHEMA)
                    && change.both().allMatch(schema -> isMapped(schema, map)))) {
      return Set.of();
    }
    return command.changes().stream()
        .map(Change::relation)
        .filter(oid -> oid != 0 && command.refillOf(oid) == null)
        .collect(toSet());
  }

  /** Adds the older objects that the planned ones need and the target lacks. */
  private void planNeeded() throws SQLException {
    Map<DbObject.Id, DbObject> offered = new HashMap<>();
    command.olderObjects().forEach(object -> offered.put(object.id(), object));
    Deque<DbObject> needing =
        new ArrayDeque<>(changes.stream().map(Change::after).filter(Objects::nonNull).toList());
    while (!needing.isEmpty() && !offered.isEmpty()) {
      DbObject object = needing.remove();
      Set<String> called = object.calls();
      for (DbObject other : List.copyOf(offered.values())) {
        if (object.needs(other)
            || (other.is(Kind.FUNCTION) && called.contains(other.name().name()))) {
          offered.remove(other.id());
          DbObject mapped = renames.apply(other, null);
          if (!catalog.has(mapped)) {
            changes.add(new Change(null, mapped));
            needing.add(mapped);
          }
        }
      }
    }
  }

  /** Returns the steps. A table may have several targets, and each gets a script of its own. */
  List<DdlScript.Step> steps(int serverVersion) {
    Map<DbObject.Id, Integer> copies = new HashMap<>();
    Map<Integer, List<Change>> scripts = new TreeMap<>();
    for (Change given : structural()) {
      Change change =
          NotNulls.forServer(
              given.map(object -> Operators.forServer(object, serverVersion)), serverVersion);
      if (change == null) {
        remarks.add(given.object() + " needs PostgreSQL 18.");
        continue;
      }
      int copy = copies.merge(change.object().id(), 1, Integer::sum);
      scripts.computeIfAbsent(copy, unused -> new ArrayList<>()).add(change);
    }
    return scripts.values().stream()
        .flatMap(script -> DdlScript.of(script, this::rowsOf).stream())
        .toList();
  }

  /** Returns the changes that apply, under the target's names. */
  List<Change> changes() {
    return changes;
  }

  private List<Change> structural() {
    return changes.stream().filter(change -> !change.object().is(Kind.DEFAULT_PRIVILEGES)).toList();
  }

  /** Returns the schemas that must exist for the objects that the command makes or alters. */
  List<String> schemas() {
    return structural().stream()
        .filter(change -> change.after() != null && !change.object().is(Kind.SCHEMA))
        .map(change -> change.object().name().schema())
        .filter(schema -> !schema.isEmpty())
        .distinct()
        .toList();
  }

  /** A partitioned table has no rows of its own, so it takes the worst case of its partitions. */
  private Rows rowsOf(DbObject table) {
    Stream<Rows> partitions = table.is(Fact.PARTITION_KEY) ? rows.values().stream() : Stream.of();
    return rows.getOrDefault(table.name(), partitions.max(naturalOrder()).orElse(Rows.KEPT));
  }

  /** Whether every TABLE on the way and some MAP take the object, before or after the change. */
  public static boolean isMapped(Change change, TableMap map) {
    return !Boolean.TRUE.equals(change.unmapped())
        && change.both().anyMatch(object -> isMapped(object, map));
  }

  private static boolean isMapped(DbObject object, TableMap map) {
    return object.lineage().isEmpty()
        ? object.isDatabaseWide() || map.schemaOf(object.name().schema()) != null
        : !map.routes(definitionOf(object, 0)).isEmpty();
  }

  private boolean isWanted(Change change) {
    String covered = states.whyCovered(change, commit, map);
    if (covered != null) {
      remarks.add(covered);
      return false;
    }
    DdlRules.Scope scope =
        isMapped(change, map)
            ? DdlRules.Scope.MAPPED
            : change.object().lineage().isEmpty() ? DdlRules.Scope.OTHER : DdlRules.Scope.UNMAPPED;
    if (!rules.takes(command.subject(change, scope), true)) {
      remarks.add(
          scope == DdlRules.Scope.MAPPED
              ? "The DDL parameter leaves it out."
              : "No TABLE or no MAP takes it.");
      return false;
    }
    if (rules.has(DdlRules.Option.NOCROSSUSER) && !change.object().owner().equals(command.role())) {
      remarks.add("NOCROSSUSER: the object belongs to " + change.object().owner() + ".");
      return false;
    }
    return true;
  }

  private Change withoutFiring(Change change) {
    DbObject after = change.after();
    if (after == null || !after.firesOnReplica()) {
      return change;
    }
    remarks.add(
        after + " is enabled as an ordinary one, or it would act on the rows a second time.");
    return new Change(change.before(), after.without(Fact.ENABLED), change.unmapped());
  }

  private static TableDefinition definitionOf(DbObject object, long oid) {
    return TableDefinition.named((int) oid, object.lineage());
  }

  private void planOther(Change change) {
    if (change.before() != null
        && change.after() != null
        && isMapped(change.before(), map)
        && !isMapped(change.after(), map)) {
      remarks.add(change.before() + " has left what the MAPs take, and stays as it is.");
    } else if (change.renames()
        && change.object().is(Kind.SCHEMA)
        && !isMapped(requireNonNull(change.before()), map)
        && isMapped(change.object(), map)) {
      remarks.add(
          change.object() + " has come into what the MAPs take, and its tables come one by one.");
    } else {
      Change mapped = mapped(change, null, null);
      changes.add(mapped);
      if (change.renames() && change.object().is(Kind.SCHEMA)) {
        records.renameSchema(change, mapped);
      }
    }
  }

  private Change mapped(Change change, @Nullable TableName from, @Nullable TableName to) {
    DbObject before = change.before();
    // A sequence may have stood alone before, or belonged to another table.
    boolean wasElsewhere = before != null && before.tableOid() != change.object().tableOid();
    return new Change(
        before == null ? null : renames.apply(before, wasElsewhere ? null : from),
        change.after() == null ? null : renames.apply(change.after(), to));
  }

  private static @Nullable DbObject first(Stream<@Nullable DbObject> objects) {
    return objects.filter(Objects::nonNull).findFirst().orElse(null);
  }

  private void planTable(long oid, List<Change> family) throws SQLException {
    DbObject before =
        first(
            family.stream()
                .map(Change::before)
                .filter(
                    object ->
                        object != null && (object.is(Kind.TABLE) || object.tableOid() == oid)));
    DbObject after = first(family.stream().map(Change::after));
    Change table =
        family.stream().filter(change -> change.object().is(Kind.TABLE)).findFirst().orElse(null);
    boolean isNew = table != null && table.before() == null;
    boolean isDropped = table != null && table.after() == null;
    List<Route> from = isNew ? List.of() : routes(requireNonNullElse(before, after), oid, false);
    // Nor has the target a partition under the name that it is yet to get.
    boolean mayBeMade =
        isNew
            || command.refillOf(oid) != null
            || (table != null
                && table.renames()
                && from.stream()
                    .anyMatch(
                        route -> route.source().equals(requireNonNull(before).lineage().get(0))));
    List<Route> to =
        isDropped ? List.of() : routes(requireNonNullElse(after, before), oid, mayBeMade);
    if (from.isEmpty() && to.isEmpty()) {
      // No MAP takes the table, so INCLUDE UNMAPPED has asked for it under its own name.
      family.forEach(change -> changes.add(mapped(change, null, null)));
    }
    for (Route route : to) {
      Route old =
          from.stream()
              .filter(other -> other.rule().equals(route.rule()))
              .findFirst()
              .orElse(from.size() == 1 && to.size() == 1 ? from.get(0) : null);
      planRoute(oid, family, table, old, route);
    }
    for (Route old : to.isEmpty() ? from : List.<Route>of()) {
      if (table != null && isDropped) {
        planDrop(oid, family, table.object(), old);
      } else {
        records.leave(oid, old);
        remarks.add(
            "%s has left what the MAPs take, and %s stays as it is."
                .formatted(old.source(), old.target()));
      }
    }
  }

  /**
   * A partition that is yet to be made goes by its own name where the target's parent is
   * partitioned.
   */
  private List<Route> routes(DbObject object, long oid, boolean mayBeMade) throws SQLException {
    TableDefinition source = definitionOf(object, oid);
    Set<TableName> promised = new HashSet<>();
    for (List<Route> levels : map.routes(source)) {
      if (mayBeMade && levels.size() > 1 && !catalog.isPlainTable(levels.get(1).target())) {
        promised.add(levels.get(0).target());
      }
    }
    return catalog.routes(source, promised::contains);
  }

  private boolean isServed(Route route) {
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

  private Fidelity fidelityOf(long oid, Route route) throws SQLException {
    return Fidelity.of(route.rule().toggles())
        .and(Fidelity.named(command.departuresOf(oid)))
        .shared(catalog.hasOtherSource(oid, route));
  }

  private void planDrop(long oid, List<Change> family, DbObject table, Route route)
      throws SQLException {
    if (!isServed(route)) {
      return;
    }
    Fidelity fidelity = fidelityOf(oid, route);
    if (!route.source().equals(table.name())) {
      records.doubt(route.target());
      remarks.add(
          "The rows of %s stay in %s; VERIFY with REPAIR removes them."
              .formatted(table.name(), route.target()));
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
      long oid, List<Change> given, @Nullable Change table, @Nullable Route old, Route route)
      throws SQLException {
    if (!isServed(route) || (old != null && !isServed(old))) {
      return;
    }
    MapRule rule = route.rule();
    Route from = requireNonNullElse(old, route);
    DdlCommand.Refill refill = command.refillOf(oid);
    boolean isFlattened = !route.source().equals(given.get(0).object().lineage().get(0));
    List<Change> family =
        isFlattened
            ? List.of()
            : DdlColumns.apply(given, rule.rows(), rule.toggles(), rule.location(), true);
    TableDescription existing = catalog.table(from.target()).orElse(null);
    if (catalog.sharerAhead() != null && old != null && !isFlattened && isDone(family, existing)) {
      planAfterSharer(oid, table, old, route);
      return;
    }
    boolean enters = table != null && (old == null || (existing == null && refill != null));
    if (enters && old != null) {
      existing = catalog.table(route.target()).orElse(null);
    }
    if (!enters && old != null && !old.equals(route) && !isFlattened) {
      records.rename(oid, old, route);
    }
    if (existing == null && !enters) {
      planWithoutTable(oid, family, table != null, from, route);
      return;
    }
    if (existing != null
        && !states.stateOf(existing.name()).streams()
        && !isFlattened
        && fidelityOf(oid, from).isMirror()
        && (table == null || ownColumns(table, route, existing).isEmpty())) {
      stale.add(existing);
    }
    for (Change change : family) {
      boolean isCreation = enters && change.after() != null;
      Change source = isCreation ? new Change(null, change.after()) : change;
      Change next = mapped(source, from.target(), route.target());
      if (!enters || (next.after() != null && (existing == null || next.object().is(Kind.TABLE)))) {
        addIfItFits(next, existing, enters);
      }
    }

    if (refill != null && rule.toggles().takes(RowChange.Kind.INSERT)) {
      planRefill(oid, requireNonNull(table), from, route, existing, isFlattened, refill);
    } else if (refill != null && !refill.entered()) {
      rows.put(route.target(), Rows.STALE);
    } else if (enters
        && requireNonNull(table).before() != null
        && !table.object().is(Fact.PARTITION_KEY)
        && rule.toggles().takes(RowChange.Kind.INSERT)
        && !rule.toggles().writesHistory()) {
      // The Extract already captured the table and so sends no rows, which a load must bring.
      refills.add(new DdlOutcome.Refill((int) oid, route, Mode.RELOAD, false));
    }
  }

  private static boolean isDone(List<Change> family, @Nullable TableDescription existing) {
    return existing == null
        || family.stream()
            .anyMatch(
                change ->
                    change.object().is(Kind.TABLE) && !SharedTables.isStillDue(change, existing));
  }

  /**
   * Another Replicat has altered the table, which leaves this one its records and its share of the
   * rows.
   */
  private void planAfterSharer(long oid, @Nullable Change table, Route old, Route route)
      throws SQLException {
    remarks.add(
        "REPLICAT "
            + catalog.sharerAhead()
            + " shares "
            + route.target()
            + ", and is past this command.");
    if (!old.equals(route)) {
      records.rename(oid, old, route);
    }
    DdlCommand.Refill refill = command.refillOf(oid);
    TableDescription existing = catalog.table(route.target()).orElse(null);
    if (table != null
        && existing != null
        && refill != null
        && route.rule().toggles().takes(RowChange.Kind.INSERT)) {
      planRefill(oid, table, route, route, existing, false, refill);
    } else if (table != null && !table.renames() && !SharedTables.admitsOlderRows(table)) {
      // Rows that precede the command in its own transaction have met the new columns.
      records.doubt(route.target());
    }
  }

  private void planWithoutTable(
      long oid, List<Change> family, boolean altersTable, Route old, Route route)
      throws SQLException {
    if (!altersTable && catalog.hasRelation(route.target())) {
      // The relation is a view, and the changes are to its triggers or indexes.
      family.forEach(change -> changes.add(mapped(change, null, null)));
      return;
    }
    if (altersTable && states.stateOf(old.target()).streams()) {
      if (role == SessionRole.REPLICAT) {
        throw new Fault(
            Code.DDL_MISMATCH,
            "The target has no table %s, which %s changes."
                .formatted(old.target(), command.summary()),
            "Run LOAD with CREATETABLES for it, or add a MAPEXCLUDE.");
      }
      records.miss(oid, route);
    }
    remarks.add("The target has no " + old.target() + ".");
  }

  private void addIfItFits(Change change, @Nullable TableDescription existing, boolean enters)
      throws SQLException {
    DbObject object = change.object();
    if (object.is(Kind.TABLE) && existing != null) {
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
    for (Change other : command.changes()) {
      if (other.object().is(Kind.TABLE)) {
        Stream.ofNullable(renames.mapped(other.object().name(), null)).forEach(known::add);
      }
    }
    if (!known.containsAll(parents)) {
      changes.add(change.map(DbObject::standingAlone));
    } else if (object.is(ConstraintType.FOREIGN_KEY)
        && change.before() == null
        && object.referencedTables().anyMatch(table -> map.routeOf(table) == null)) {
      remarks.add(object + " refers to a table that the target does not get.");
    } else {
      changes.add(change);
    }
  }

  /**
   * Fails if the target lacks a column, or has another type for one that the command retypes. Extra
   * columns and other differences of type are allowed.
   */
  private void requireColumns(DbObject expected, @Nullable DbObject after, TableDescription found) {
    for (DbObject.Member column : expected.members()) {
      TableDescription.ColumnDescription actual = found.columns().get(column.name());
      DbObject.Member next = after == null ? null : after.member(column.number());
      String type = String.valueOf(column.fact(Fact.TYPE));
      boolean isRetyped = next != null && next.differs(column, Fact.TYPE_ID);
      if (actual == null
          ? column.number() > 0 && !column.is(Fact.GENERATED)
          : isRetyped
              && !actual.isDomain()
              && !type.contains(".")
              && !List.of(type, String.valueOf(requireNonNull(next).fact(Fact.TYPE)))
                  .contains(actual.typeWithModifier())) {
        String when = (after == null ? "at " : "before ") + command.summary();
        String how = actual == null ? "missing" : actual.typeWithModifier() + ", and not " + type;
        throw new Fault(
            Code.DDL_MISMATCH,
            "Target table %s is not as the source had it %s: its column %s is %s."
                .formatted(found.name(), when, Identifiers.display(column.name()), how),
            "Alter it to fit, and start the Replicat again.");
      }
    }
  }

  private void planRefill(
      long oid,
      Change table,
      Route old,
      Route route,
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
      refills.add(new DdlOutcome.Refill((int) oid, route, Mode.INSERT, existing == null));
      return;
    }
    boolean canEmpty =
        !catalog.hasRows(existing)
            ? !fidelity.isShared() && !fidelity.isHistory()
            : fidelity.isMirror() && ownColumns(table, route, existing).isEmpty();
    if (!refill.entered()) {
      Rows unlessEmptied = fidelity.isMirror() ? Rows.RELOADED : Rows.STALE;
      rows.put(route.target(), canEmpty ? Rows.EMPTIED : unlessEmptied);
    }
    boolean hasKey = existing.indexes().stream().anyMatch(TableDescription.Index::isKey);
    if (canEmpty) {
      toEmpty.add(existing);
      refills.add(new DdlOutcome.Refill((int) oid, route, Mode.INSERT, true));
    } else if (fidelity.isHistory()
        || (!refill.entered()
            && (!fidelity.followsUpdates() || (fidelity.isArchive() && !hasKey)))) {
      records.doubt(route.target());
      remarks.add(
          route.target()
              + " keeps rows as they once were, so they do not get the values that the command has made.");
    } else {
      Mode mode = fidelity.isArchive() && hasKey ? Mode.OVERWRITE : Mode.RELOAD;
      refills.add(new DdlOutcome.Refill((int) oid, route, mode, false));
    }
  }

  /** Returns the columns that the source does not fill, whose values a DELETE would lose. */
  private static Set<String> ownColumns(Change table, Route route, TableDescription existing) {
    Set<String> own = new HashSet<>(existing.columns().keySet());
    table.both().forEach(object -> object.members().forEach(column -> own.remove(column.name())));
    Stream.ofNullable(route.rule().rows().map())
        .flatMap(columns -> columns.assignments().stream())
        .forEach(assignment -> own.remove(assignment.name()));
    return own;
  }
}
