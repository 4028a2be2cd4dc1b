package io.pgtrail.target.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Transform;
import io.pgtrail.model.Findings;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.target.SessionRole;
import io.pgtrail.target.Sink;
import io.pgtrail.target.Target;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import java.io.IOException;
import java.net.URLEncoder;
import java.util.Collection;
import org.jspecify.annotations.Nullable;

/** A target that takes each change as a message, and keeps a {@link Ledger} with them. */
public abstract class EventTarget implements Target {
  private final Group group;
  private final ReplicatParameters parameters;
  private final ChangeCounters counters;

  protected EventTarget(Target.Owner owner) {
    this.group = owner.group();
    this.parameters = owner.parameters();
    this.counters = owner.counters();
  }

  protected abstract MessageWriter openWriter(SourceId source) throws IOException;

  /**
   * It tells this Replicat from all others. As in a database, a checkpoint goes by its group and
   * its source.
   */
  protected String writerName(SourceId source) {
    return "pgtrail-"
        + group.name().lowerCase()
        + "-"
        + Long.toUnsignedString(source.system())
        + "-"
        + URLEncoder.encode(source.database(), UTF_8);
  }

  @Override
  public Sink open(SessionRole role) {
    return new EventSink(this, parameters.format(), parameters.common().ddl(), counters, role);
  }

  @Override
  public boolean keepsRows() {
    return false;
  }

  @Override
  public @Nullable String adviceOn(TableRecord table) {
    TableName name = table.sources().isEmpty() ? table.target() : table.sources().get(0).name();
    if (table.state().streams()) {
      return null;
    }
    if (table.state().needsLoadFor(TableState.Cause.NOT_IN_TRAIL)) {
      return name
          + " has rows that are not in the trail, so consumers get only its changes. Run LOAD "
          + group.title()
          + ", TABLE "
          + name
          + "; or, if they need no more, ALTER "
          + group.title()
          + ", TABLE "
          + name
          + ", LIVE.";
    }
    return "The load of "
        + name
        + (table.state().isOwnedByLoad() ? " has not finished. If it" : "")
        + " was cut short"
        + (table.state().isOwnedByLoad() ? ", " : ". ")
        + "LOAD "
        + group.title()
        + " resumes it.";
  }

  @Override
  public void check(
      TableMap map,
      String database,
      @Nullable SourceId source,
      Collection<TableDefinition> tables,
      Findings findings)
      throws IOException {
    for (TableDefinition table : tables) {
      findings.attempt(
          () ->
              map.nearest(table)
                  .forEach(
                      route ->
                          Transform.of(table, route.rule(), null).gaps().forEach(findings::error)));
    }
  }

  /** Leaves the target as one that the group has never written to. */
  @Override
  public void forget(SourceId source) throws IOException {
    try (MessageWriter writer = openWriter(source)) {
      writer.resume();
      writer.commit(Ledger.EMPTY);
    }
  }
}
