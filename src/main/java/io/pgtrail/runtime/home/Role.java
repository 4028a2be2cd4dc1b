package io.pgtrail.runtime.home;

import io.pgtrail.model.TableName;
import org.jspecify.annotations.Nullable;

/** What a group does, with the settings that only such a group has. */
public sealed interface Role {
  /** Runs a home's standing jobs. */
  record Manager() implements Role {}

  /** An Extract that reads a slot. */
  record Capture() implements Role {}

  /** An Extract that reads a trail. */
  record Pump(String input) implements Role {}

  /** An Extract that writes the source's rows to the files of a load, and then ends. */
  record LoadExtract() implements Role {}

  /** A Replicat that applies a trail. */
  record Replicat(String input, TableName checkpointTable) implements Role {}

  /**
   * A Replicat that applies the files of a load, and then ends.
   *
   * @param input null until its first run has taken the files' name from its parameters
   */
  record LoadReplicat(@Nullable String input, TableName checkpointTable) implements Role {}

  /** Returns the trail that the group reads, or null if it reads none. */
  default @Nullable String input() {
    return null;
  }
}
