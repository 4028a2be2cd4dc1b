package io.pgtrail.target.event;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.DdlRules;
import io.pgtrail.config.RowRules;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reduces a DDL command to what consumers may see of it. */
record DdlEvents(TableMap map) {
  /** Keeps the changes that DDL selects, under mapped names and without hidden columns. */
  DdlCommand share(DdlCommand command, DdlRules rules) {
    List<DdlCommand.Change> taken = new ArrayList<>();
    // The statement's text is sent only if nothing is hidden, as it may be about any table.
    boolean isPlain = map.hidesNothing();
    for (DdlCommand.Change change : command.changes()) {
      DdlRules.Scope unrouted =
          change.relation() != 0 ? DdlRules.Scope.UNMAPPED : DdlRules.Scope.OTHER;
      DdlRules.Scope scope = routeOf(change.object()) != null ? DdlRules.Scope.MAPPED : unrouted;
      boolean isTaken = rules.takes(command.subject(change, scope), true);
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
        column ->
            rows.except().stream().noneMatch(named -> named.text().equals(column))
                && (rows.only().isEmpty()
                    || rows.only().stream().anyMatch(named -> named.text().equals(column)))
                && (rows.map() == null || rows.map().useDefaults());
    TableName name = route.source().equals(object.name()) ? route.target() : object.name();
    List<DbObject.Member> shown =
        object.members().stream().filter(column -> isShown.test(column.name())).toList();
    return object.with(name, object.table(), object.facts(), shown, object.parents());
  }
}
