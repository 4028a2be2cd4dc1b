package io.pgtrail.target.state;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.RuleDigest;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A source table that a Replicat has mapped into a target table.
 *
 * @param oid of the table, or of the first of its partitions that was seen; 0 until it is seen on a
 *     new source
 * @param name what the MAP matched: the table, or a partitioned table above it
 * @param scope the constants in the key that tell its rows from others'; empty if there are none
 * @param upstream the digests of the publications and TABLE statements that its rows have come
 *     through, which may differ among partitions; empty if they are not known
 * @param map the digest of its MAPs; null if it is not known
 */
public record RecordedSource(
    int oid, TableName name, String scope, List<RuleDigest> upstream, @Nullable RuleDigest map) {
  public static RecordedSource of(TableDefinition table, TableMap.Route route, TableMap map) {
    RuleDigest digest = map.digestOf(route.source(), route.target());
    return new RecordedSource(table.oid(), route.source(), "", List.of(table.rules()), digest);
  }

  /** By name for a table that was made anew, and by OID for one that was renamed unseen. */
  public boolean isSameTable(RecordedSource other) {
    return (oid == other.oid && oid != 0) || name.equals(other.name);
  }

  /** Whether {@code seen} is this table, and its rows pass other rules than those on record. */
  boolean contradicts(RecordedSource seen) {
    return isSameTable(seen)
        && ((!upstream.isEmpty() && !upstream.containsAll(seen.upstream))
            || (map != null && !map.equals(seen.map)));
  }

  /** Whether both choose the same rows. Filters that are not known count as none. */
  public boolean hasFiltersOf(RecordedSource other) {
    return !Collections.disjoint(filters(), other.filters());
  }

  /** One number for each combination of filters that its rows have passed. */
  public List<Integer> filters() {
    int own = map == null ? 0 : map.rows();
    return upstream.isEmpty()
        ? List.of(own)
        : upstream.stream().map(digest -> digest.rows() + own).toList();
  }

  /** What is on record once rows have come as {@code seen}. */
  RecordedSource updatedBy(RecordedSource seen) {
    boolean isAnotherPartition = oid != seen.oid && name.equals(seen.name);
    return new RecordedSource(
        seen.oid,
        seen.name,
        seen.scope.isEmpty() ? scope : seen.scope,
        isAnotherPartition
            ? Stream.concat(upstream.stream(), seen.upstream.stream()).distinct().toList()
            : seen.upstream,
        seen.map);
  }

  public RecordedSource named(TableName newName) {
    return new RecordedSource(oid, newName, scope, upstream, map);
  }

  public RecordedSource withoutOid() {
    return new RecordedSource(0, name, scope, upstream, map);
  }

  public RecordedSource withScope(String newScope) {
    return new RecordedSource(oid, name, newScope, upstream, map);
  }

  RecordedSource withoutRules() {
    return new RecordedSource(oid, name, scope, List.of(), null);
  }

  public RecordedSource withMap(@Nullable RuleDigest digest) {
    return new RecordedSource(oid, name, scope, upstream, digest);
  }

  /** For a table of which the stream has brought no row, so that its rules are not known. */
  public static RecordedSource of(int oid, TableMap.Route route) {
    return new RecordedSource(oid, route.source(), "", List.of(), null);
  }
}
