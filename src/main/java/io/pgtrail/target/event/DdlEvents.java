package io.pgtrail.target.event;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.DdlRules;
import io.pgtrail.config.RowRules;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes of a DDL command what consumers are to see of it. */
record DdlEvents(TableMap map) {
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
