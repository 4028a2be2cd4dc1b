package io.pgtrail.model;

/** Which database changes come from: the cluster's system identifier, and the database's name. */
public record SourceId(long system, String database) {
  /**
   * A stretch of a trail that comes from one slot. LSNs can be compared only within it. The first
   * has the number 0.
   */
  public record Epoch(int number, SourceId source) {}

  @Override
  public String toString() {
    return Long.toUnsignedString(system) + "/" + database;
  }
}
