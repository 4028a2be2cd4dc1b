package io.pgtrail.runtime.home;

/** What a group runs as. A pump is an Extract, as in GoldenGate. */
public enum GroupKind {
  MANAGER,
  EXTRACT,
  REPLICAT
}
