package io.pgtrail.target;

/** On whose behalf a session with a target is opened. */
public enum SessionRole {
  REPLICAT,
  /**
   * A task that has the target to itself while the Replicat does not apply. A table that is missing
   * stops nothing.
   */
  TASK,
  /**
   * A load's cursor, which runs beside the Replicat and applies to the tables that are CATCHING_UP.
   */
  CATCH_UP
}
