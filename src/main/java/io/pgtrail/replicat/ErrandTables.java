package io.pgtrail.replicat;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.runtime.GroupRun;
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
 * The tables of a task that stands in for the Replicat. What its {@link Errand} can do without
 * never stops it.
 */
final class ErrandTables extends StreamingTables {
  private final Errand errand;
  private final Set<Integer> givenUp = new HashSet<>();

  /** Those whose records do not say so yet. */
  private final List<TableDefinition> toMark = new ArrayList<>();

  ErrandTables(Target target, Sink sink, TableMap map, GroupRun run, Errand errand)
      throws IOException {
    super(target, sink, map, run);
    this.errand = errand;
  }

  @Override
  public Hold begin(Lsn checkpoint, boolean hasReloaded) {
    Hold ddl = super.begin(checkpoint, hasReloaded);
    for (TableDefinition table : toMark) {
      for (TableMap.Route route : sink.routes(table)) {
        miss(
            table.oid(),
            route,
            checkpoint.max(states.stateOf(route.target()).from()),
            TableState.Cause.NOT_IN_TRAIL);
      }
    }
    return new Hold(errand.until(), "The load.").orEarlier(ddl);
  }

  @Override
  public void meet(TableDefinition source, Lsn commit) {
    super.meet(source, commit);
    for (TableMap.Route route : Router.dueRoutes(sink, this, source, commit)) {
      if (!sink.exists(route.target())) {
        miss(source.oid(), route, commit, TableState.Cause.MISSING);
      }
    }
  }

  @Override
  public boolean givesUpOn(Event event) {
    List<TableDefinition> tables =
        event instanceof Event.Ddl ddl ? DdlCommand.of(ddl).tables() : event.tables();
    return toMark.addAll(
        tables.stream()
            .filter(table -> errand.expendable().contains(table.oid()) && givenUp.add(table.oid()))
            .toList());
  }

  @Override
  public void committed() {
    toMark.clear();
    super.committed();
  }

  /** The load that sent it is about to see to the table. */
  @Override
  void tellOfNeed(String advice) {}

  @Override
  public void tell(String text) {}
}
