package io.pgtrail.target.event;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.DdlRules;
import io.pgtrail.config.RowRules;
import io.pgtrail.config.Toggles;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Transform;
import io.pgtrail.mapping.Truncates;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.target.format.Refusal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Remembers under which names each source table's changes are sent, and what their MAP makes of
 * them.
 */
final class Routes {
  /** One MAP's share of a table. */
  record Route(TableMap.Route mapped, Transform transform, ChangeCounters.Counter counter) {}

  private final TableMap map;
  private final GroupRun run;
  private final Map<TableDefinition, List<Route>> known = new HashMap<>();

  Routes(TableMap map, GroupRun run) {
    this.map = map;
    this.run = run;
  }

  /** A partition goes by its own name, unless a MAP names only a table above it. */
  List<Route> of(TableDefinition table) {
    return known.computeIfAbsent(
        table,
        unused ->
            TableMap.chosen(map.routes(table).stream().map(levels -> levels.get(0)).toList())
                .stream()
                .map(
                    route ->
                        new Route(
                            route,
                            Transform.of(table, route.rule(), null),
                            counter(table.name(), route.target())))
                .toList());
  }

  ChangeCounters.Counter counter(TableName source, @Nullable TableName target) {
    return run.progress().changeCounters().counter(new ChangeCounters.Flow(null, source, target));
  }

  /** Whether consumers may take it that nothing is left under the route's name. */
  boolean isEmptied(Route route, TableDefinition table, Event.Truncate truncate) {
    TableMap.Route mapped = route.mapped();
    Toggles toggles = mapped.rule().toggles();
    if (!Truncates.isWanted(toggles, table.name(), run.notices())) {
      return false;
    }
    if (!mapped.source().equals(table.name())
        && !truncate.wholeAncestors().contains(mapped.source())) {
      throw new Refusal(
          "0A000",
          "it empties only a part of " + mapped.source() + ", which no event can say",
          "Map the partitions under their own names, or add IGNORETRUNCATES.");
    }
    String other =
        toggles.has(Toggles.Toggle.GETTRUNCATES) ? null : map.otherFeeder(mapped, table.lineage());
    if (other != null) {
      run.notices()
          .tell(
              Code.TRUNCATE_PASSED_OVER,
              "TRUNCATE of "
                  + table.name()
                  + " was passed over, since "
                  + other
                  + " feeds "
                  + mapped.target()
                  + " too. GETTRUNCATES would send it.");
    }
    return other == null;
  }

  /**
   * What the parameters take of a command. Tables go by their mapped names, and what a MAP may hide
   * of them is left out.
   */
  DdlCommand share(DdlCommand command, DdlRules rules) {
    List<DdlCommand.Change> taken = new ArrayList<>();
    // The client's text may have other statements in it, about any table.
    boolean isPlain = map.hidesNothing();
    for (DdlCommand.Change change : command.changes()) {
      TableMap.Route route = routeOf(change.object());
      boolean isTaken =
          rules.takes(
              command.subject(
                  change,
                  route != null
                      ? DdlRules.Scope.MAPPED
                      : change.relation() != 0 ? DdlRules.Scope.UNMAPPED : DdlRules.Scope.OTHER),
              true);
      isPlain &= isTaken;
      if (isTaken) {
        taken.add(new DdlCommand.Change(mapped(change.before()), mapped(change.after())));
      }
    }
    return command.with(isPlain ? command.statement() : "", taken, List.of());
  }

  private TableMap.@Nullable Route routeOf(DbObject object) {
    return Stream.concat(
            object.lineage().stream(), Stream.of(requireNonNullElse(object.table(), object.name())))
        .map(map::routeOf)
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  private @Nullable DbObject mapped(@Nullable DbObject object) {
    TableMap.Route route =
        object == null || object.kind() != DbObject.Kind.TABLE ? null : routeOf(object);
    if (object == null || route == null) {
      return object;
    }
    RowRules rows = route.rule().rows();
    Predicate<String> isShown =
        name ->
            rows.except().stream().noneMatch(column -> column.text().equals(name))
                && (rows.only().isEmpty()
                    || rows.only().stream().anyMatch(column -> column.text().equals(name)))
                && (rows.map() == null || rows.map().useDefaults());
    return new DbObject(
        object.version(),
        object.kind(),
        object.id(),
        route.source().equals(object.name()) ? route.target() : object.name(),
        object.table(),
        object.tableOid(),
        object.owner(),
        object.facts(),
        object.members().stream().filter(column -> isShown.test(column.name())).toList(),
        object.lineage(),
        object.parents(),
        object.needs());
  }
}
