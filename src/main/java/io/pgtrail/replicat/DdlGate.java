package io.pgtrail.replicat;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import io.pgtrail.target.state.TableStates;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides whether DDL has to wait for a load, whose tables have the structure of its snapshot. */
final class DdlGate {
  private DdlGate() {}

  /** A table that is being loaded and that the command may touch; null if it can pass. */
  static @Nullable TableName obstacle(
      DdlCommand command, Lsn commit, TableStates states, TableMap map) {
    return states.all().stream()
        .filter(record -> isLoadedBefore(record.state(), commit))
        .filter(
            record ->
                command.changes().stream()
                    .anyMatch(change -> record.isUnfinished() || mayTouch(change, record, map)))
        .map(TableRecord::target)
        .findFirst()
        .orElse(null);
  }

  /** A snapshot that is yet to be announced may have been taken already. */
  private static boolean isLoadedBefore(TableState state, Lsn commit) {
    return state instanceof TableState.Loading loading
        ? loading.snapshot() == null || !commit.isBefore(loading.snapshot())
        : state instanceof TableState.CatchingUp && !commit.isBefore(state.from());
  }

  private static boolean mayTouch(DdlCommand.Change change, TableRecord record, TableMap map) {
    // Any table may depend on a type, a function or a schema that was there already.
    if (change.before() != null && change.object().lineage().isEmpty()) {
      return true;
    }
    return change
        .both()
        .anyMatch(
            object ->
                (!object.lineage().isEmpty()
                        && feeds(change.relation(), object.lineage(), record, map))
                    || Stream.concat(object.needs().stream(), object.parents().stream())
                        .anyMatch(
                            other ->
                                other.relation()
                                    && feeds(
                                        other.id().oid(), List.of(other.name()), record, map)));
  }

  private static boolean feeds(
      long oid, List<TableName> lineage, TableRecord record, TableMap map) {
    return record.sources().stream()
            .anyMatch(source -> source.oid() == (int) oid || lineage.contains(source.name()))
        || map.routes(TableDefinition.named(0, lineage)).stream()
            .flatMap(List::stream)
            .anyMatch(route -> route.target().equals(record.target()));
  }
}
