package io.pgtrail.migrate.database;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.model.Listing;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.schema.Catalog;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.LeftToCutover;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The large objects and unlogged tables of a whole database, which can only be compared or copied
 * as they are at one moment.
 */
public final class UnstreamedRows {
  /** What differs. */
  public record Comparison(LargeObjects.Tally largeObjects, List<TableName> unloggedTables) {
    /** Returns the difference in words, or null if there is none. */
    public @Nullable String difference() {
      List<String> parts = new ArrayList<>();
      if (!largeObjects.isEqual()) {
        parts.add("its large objects (" + largeObjects + ")");
      }
      if (!unloggedTables.isEmpty()) {
        parts.add("the unlogged tables " + Listing.of(unloggedTables));
      }
      return parts.isEmpty() ? null : String.join(" and ", parts);
    }
  }

  private final Connection source;
  private final ApplySession target;
  private final boolean hasLargeObjects;
  private final UnloggedTables unlogged;

  /**
   * All large objects were as on the source, but for the transactions from this one on. It is null
   * before the first copy.
   */
  private @Nullable String copiedUpTo;

  /**
   * The source's connection is in autocommit. For a pipeline of only some tables, nothing here does
   * anything.
   */
  public UnstreamedRows(PipelineSpec spec, Connection source, ApplySession target)
      throws SQLException {
    this.source = source;
    this.target = target;
    LeftToCutover left = spec.leftToCutover().read();
    hasLargeObjects = left.largeObjects();
    List<TableName> tables =
        left.wholeDatabase()
            ? UnloggedTables.of(spec, source).stream().map(SourceTable::name).toList()
            : List.of();
    Set<TableName> existing = new Catalog(target.connection()).existing(tables);
    target.connection().rollback();
    unlogged = new UnloggedTables(tables.stream().filter(existing::contains).toList());
  }

  public Comparison compare() throws SQLException {
    return LargeObjects.inSnapshot(
        source,
        target,
        objects ->
            new Comparison(
                hasLargeObjects ? objects.compare() : LargeObjects.Tally.NONE,
                unlogged.differing(source, target)));
  }

  /**
   * Brings the difference. A second call reads only the large objects that were written since the
   * first, where the source tells which.
   */
  public void copy() throws SQLException {
    copiedUpTo =
        LargeObjects.inSnapshot(
            source,
            target,
            objects -> {
              if (hasLargeObjects) {
                objects.copy(copiedUpTo == null ? oid -> true : objects.writtenSince(copiedUpTo));
              }
              unlogged.copy(source, target);
              return objects.horizon();
            });
  }
}
