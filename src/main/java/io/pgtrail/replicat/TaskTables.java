package io.pgtrail.replicat;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.Progress;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.target.Hold;
import io.pgtrail.target.Sink;
import io.pgtrail.target.Target;
import io.pgtrail.target.state.TableState;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Selects the tables for a load that applies in the Replicat's place. A missing table, or an
 * expendable one whose change fails, is marked NEEDS_LOAD and does not stop the load.
 */
final class TaskTables extends StreamingTables {
  private final ApplyRequest request;
  private final Set<Integer> givenUp = new HashSet<>();

  /** These tables are marked again in each batch until one commits, as a rollback undoes it. */
  private final List<TableDefinition> toMark = new ArrayList<>();

  TaskTables(
      Target target,
      Sink sink,
      TableMap map,
      Home home,
      Group group,
      Progress progress,
      Notices notices,
      ApplyRequest request)
      throws IOException {
    super(target, sink, map, home, group, progress, notices);
    this.request = request;
  }

  @Override
  public Hold begin(Lsn checkpoint, boolean hasReloaded) {
    Hold ddl = super.begin(checkpoint, hasReloaded);
    for (TableDefinition table : toMark) {
      for (TableMap.Route route : sink.routes(table)) {
        Lsn since = checkpoint.max(states.stateOf(route.target()).from());
        markRowsMissing(table.oid(), route, since, TableState.Cause.NOT_IN_TRAIL);
      }
    }
    return new Hold(request.until(), "The load.").orEarlier(ddl);
  }

  @Override
  public void checkSource(TableDefinition source, Lsn commit) {
    super.checkSource(source, commit);
    for (TableMap.Route route : Router.dueRoutes(sink, this, source, commit)) {
      if (!sink.exists(route.target())) {
        markRowsMissing(source.oid(), route, commit, TableState.Cause.MISSING);
      }
    }
  }

  @Override
  public boolean givesUpOn(Event event) {
    List<TableDefinition> tables =
        event instanceof Event.Ddl ddl ? DdlCommand.of(ddl).tables() : event.tables();
    return toMark.addAll(
        tables.stream()
            .filter(table -> request.expendable().contains(table.oid()) && givenUp.add(table.oid()))
            .toList());
  }

  @Override
  public void committed() {
    toMark.clear();
    super.committed();
  }

  /** The operator is not told, since the running load deals with the table. */
  @Override
  void tellOfNeed(String advice) {}

  @Override
  public void tell(String text) {}
}
