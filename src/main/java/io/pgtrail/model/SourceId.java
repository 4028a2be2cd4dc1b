package io.pgtrail.model;

/** Which database changes come from: the cluster's system identifier, and the database's name. */
public record SourceId(long system, String database) {
  @Override
  public String toString() {
    return Long.toUnsignedString(system) + "/" + database;
  }
}
