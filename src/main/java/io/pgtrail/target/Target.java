package io.pgtrail.target;

import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.config.TargetType;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Findings;
import io.pgtrail.model.Notices;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.target.state.TableRecord;
import java.io.IOException;
import java.util.Collection;
import org.jspecify.annotations.Nullable;

/** A target takes a Replicat's changes. It lasts for a process or command, and opens sessions. */
public interface Target {
  /** The parameters of a kind of target, which can make one. */
  interface Factory extends TargetType.Parameters {
    Target create(Owner owner);
  }

  /** The Replicat that a target is for. */
  record Owner(
      Home home,
      Group group,
      ReplicatParameters parameters,
      ChangeCounters counters,
      Notices notices) {}

  Sink open(SessionRole role) throws IOException;

  /**
   * Whether it keeps rows that can be read back, so that a load can fill some tables while the
   * Replicat applies to the others. Any other target gets a load's rows as inserts, while the
   * Replicat waits; and a table that needs a load still gets its changes there.
   */
  boolean keepsRows();

  /** What a table needs from the operator; null if nothing. */
  @Nullable String adviceOn(TableRecord table);

  /** For CHECK, which changes nothing. {@code source} is null while the trail has no file. */
  void check(
      TableMap map,
      String database,
      @Nullable SourceId source,
      Collection<TableDefinition> tables,
      Findings findings)
      throws IOException;

  /** Returns the checkpoint of a group that does not run; null if it has none. */
  @Nullable Checkpoint checkpoint(SourceId source) throws IOException;

  /** Removes the checkpoint and the records of a group that is deleted. */
  void forget(SourceId source) throws IOException;
}
