package io.pgtrail.replicat;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DbObject;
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

  /** Returns a loading table that the command may touch, or null if the command may be applied. */
  static @Nullable TableName obstacle(
      DdlCommand command, Lsn commit, TableStates states, TableMap map) {
    for (TableRecord record : states.all()) {
      if (isLoadedBefore(record.state(), commit)
          && command.changes().stream()
              .anyMatch(change -> record.isUnfinished() || mayTouch(change, record, map))) {
        return record.target();
      }
    }
    return null;
  }

  /** A load stores its snapshot's LSN after taking it, so an unknown LSN holds back all DDL. */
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
    for (DbObject object : change.both().toList()) {
      if (!object.lineage().isEmpty() && feeds(change.relation(), object.lineage(), record, map)) {
        return true;
      }
      if (Stream.concat(object.needs().stream(), object.parents().stream())
          .filter(other -> other.relation())
          .anyMatch(other -> feeds(other.id().oid(), List.of(other.name()), record, map))) {
        return true;
      }
    }
    return false;
  }

  private static boolean feeds(
      long oid, List<TableName> lineage, TableRecord record, TableMap map) {
    return record.sources().stream()
            .anyMatch(source -> source.oid() == (int) oid || lineage.contains(source.name()))
        || map.possibleRoutes(TableDefinition.named(0, lineage))
            .anyMatch(route -> route.target().equals(record.target()));
  }
}
