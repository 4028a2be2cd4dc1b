package io.pgtrail.target;

/** On whose behalf a session with a target is opened. */
public enum SessionRole {
  REPLICAT,
  /** A task applies while the Replicat does not, and a missing table does not stop it. */
  TASK,
  /** A load's cursor runs beside the Replicat, and applies to the CATCHING_UP tables. */
  CATCH_UP
}
