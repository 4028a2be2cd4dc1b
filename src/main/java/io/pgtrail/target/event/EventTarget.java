package io.pgtrail.target.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Transform;
import io.pgtrail.model.Findings;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.target.Checkpoint;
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
  protected final Owner owner;

  protected EventTarget(Owner owner) {
    this.owner = owner;
  }

  protected abstract MessageWriter openWriter(SourceId source) throws IOException;

  /** Returns a name that is unique to this group and source, as a database's checkpoint row is. */
  protected String writerName(SourceId source) {
    String system = Long.toUnsignedString(source.system());
    String database = URLEncoder.encode(source.database(), UTF_8);
    return String.join("-", "pgtrail", owner.group().name().lowerCase(), system, database);
  }

  @Override
  public Sink open(SessionRole role) {
    return new EventSink(this, role);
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
    String group = owner.group().title();
    if (table.state().needsLoadFor(TableState.Cause.GAP)) {
      return "The trail has a gap, so consumers may have missed changes of %1$s. Run LOAD %2$s, TABLE %1$s, REPLACE; or, if they can do without, ALTER %2$s, TABLE %1$s, LIVE."
          .formatted(name, group);
    }
    if (table.state().needsLoadFor(TableState.Cause.NOT_IN_TRAIL)) {
      return """
          %1$s has rows that are not in the trail, so consumers get only its changes. \
          Run LOAD %2$s, TABLE %1$s; or, if they need no more, ALTER %2$s, TABLE %1$s, LIVE."""
          .formatted(name, group);
    }
    String outcome =
        table.state().isOwnedByLoad()
            ? " has not finished. If it was cut short,"
            : " was cut short.";
    return "The load of " + name + outcome + " LOAD " + group + " resumes it.";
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
          () -> {
            for (TableMap.Route route : map.nearest(table)) {
              Transform.of(table, route.rule(), null).gaps().forEach(findings::error);
            }
          });
    }
  }

  @Override
  public @Nullable Checkpoint checkpoint(SourceId source) throws IOException {
    try (MessageWriter writer = openWriter(source)) {
      return writer.resume().checkpoint();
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
