package io.pgtrail.migrate.verify;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.migrate.snapshot.ComparisonGroup;
import io.pgtrail.migrate.snapshot.CopyWorkers;
import io.pgtrail.migrate.snapshot.LeafTable;
import io.pgtrail.migrate.snapshot.Slice;
import io.pgtrail.migrate.snapshot.TableCopier;
import io.pgtrail.migrate.snapshot.WorkerSessions;
import io.pgtrail.model.Column;
import io.pgtrail.model.ColumnType;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.target.postgres.Field;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compares a table by hashes that each server makes of its own rows: first one of all rows, then
 * one for each range of the key's hash. Equal rows may hash differently, on servers of another
 * encoding say; that costs a closer look and no more.
 */
final class Hashes {
  private static final int RANGES = 4096;

  /**
   * Values of these are equal only if their text is, so the type's own hash will do, and is far
   * cheaper.
   */
  private static final Set<String> EXACT =
      Set.of("boolean", "smallint", "integer", "uuid", "bytea", "date");

  /**
   * The hash of these folds their two halves together, which makes -1 and 4294967295 alike. So they
   * go as bytes.
   */
  private static final Map<String, String> AS_BYTES =
      Map.of(
          "bigint",
          "int8send",
          "timestamp without time zone",
          "timestamp_send",
          "timestamp with time zone",
          "timestamptz_send");

  private record Sum(long rows, BigDecimal hash) {
    Sum plus(Sum other) {
      return new Sum(rows + other.rows, hash.add(other.hash));
    }
  }

  private final WorkerSessions worker;
  private final ComparisonGroup share;
  private Set<Integer> differing = Set.of();

  Hashes(WorkerSessions worker, ComparisonGroup share) {
    this.worker = worker;
    this.share = share;
  }

  /** Only where the source's values are the target's, and the target has no others. */
  static boolean canCompare(ComparisonGroup share) {
    return share.isAlone()
        && share.ownsExtraRows()
        && share.copiers().stream().allMatch(copier -> copier.origins() != null);
  }

  /** The number of the source's rows. */
  long compare() throws SQLException {
    long rows = compare(false);
    if (!differing.isEmpty()) {
      compare(true);
    }
    return rows;
  }

  boolean isEqual() {
    return differing.isEmpty();
  }

  /**
   * The condition for the rows of the ranges that differ: a copier's in the source, or without one
   * the target's.
   */
  String inDifferingRanges(@Nullable TableCopier copier) {
    return differing.size() > RANGES / 4
        ? "true"
        : range(copier)
            + " = ANY ('"
            + differing.stream().map(String::valueOf).collect(joining(",", "{", "}"))
            + "')";
  }

  private long compare(boolean byRange) throws SQLException {
    CompletableFuture<Map<Integer, Sum>> theirs =
        CompletableFuture.supplyAsync(
            () -> {
              try {
                Sql.execute(
                    worker.target().connection(),
                    "SET LOCAL max_parallel_workers_per_gather TO DEFAULT");
                return sums(
                    worker.target().connection(),
                    null,
                    share.first().plan().target().only(),
                    byRange);
              } catch (SQLException e) {
                throw SqlFaults.of(
                    e, worker.target().endpoint(), "read " + share.targetTable().target());
              }
            },
            CopyWorkers::spawn);
    Map<Integer, Sum> ours = new HashMap<>();
    try {
      for (TableCopier copier : share.copiers()) {
        for (LeafTable part : copier.feeder().rows().parts()) {
          part.lock(worker.source());
          sums(worker.source(), copier, copier.feeder().rows().from(Slice.whole(part)), byRange)
              .forEach((range, sum) -> ours.merge(range, sum, Sum::plus));
        }
      }
    } finally {
      theirs.exceptionally(reportedBelow -> Map.of()).join();
    }
    try {
      Map<Integer, Sum> target = theirs.join();
      differing =
          Stream.concat(ours.keySet().stream(), target.keySet().stream())
              .filter(range -> !Objects.equals(ours.get(range), target.get(range)))
              .collect(toSet());
    } catch (java.util.concurrent.CompletionException e) {
      throw Fault.of(requireNonNull(e.getCause()));
    }
    return ours.values().stream().mapToLong(Sum::rows).sum();
  }

  private Map<Integer, Sum> sums(
      Connection connection, @Nullable TableCopier copier, String from, boolean byRange)
      throws SQLException {
    // A record's hash is linear in its columns, so values that two rows have swapped would leave
    // the sum alone.
    String hash =
        "hashint8extended(hash_record_extended(ROW("
            + share.compared().stream().map(field -> value(field, copier)).collect(joining(", "))
            + "), 0), 0)";
    return Sql.query(
            connection,
            "SELECT "
                + (byRange ? range(copier) : "0")
                + ", count(*), sum("
                + hash
                + ") FROM "
                + from
                + (byRange ? " GROUP BY 1" : " HAVING count(*) > 0"),
            row -> Map.entry(row.getInt(1), new Sum(row.getLong(2), row.getBigDecimal(3))))
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  private String range(@Nullable TableCopier copier) {
    return "(hashtextextended(ROW("
        + (share.key().isEmpty() ? share.compared() : share.key())
            .stream().map(field -> name(field, copier)).collect(joining(", "))
        + ")::text COLLATE \"C\", 0) & "
        + (RANGES - 1)
        + ")";
  }

  private String value(Field field, @Nullable TableCopier copier) {
    ColumnType type = field.column().type();
    boolean sameType =
        share.copiers().stream().allMatch(each -> origin(field, each).type().equals(type));
    if (sameType && AS_BYTES.containsKey(type.name())) {
      return AS_BYTES.get(type.name()) + "(" + name(field, copier) + ")";
    }
    if (sameType
        && (EXACT.contains(type.name())
            || (type.name().equals("bpchar") && type.modifier() >= 0))) {
      return name(field, copier) + (type.name().equals("bpchar") ? " COLLATE \"C\"" : "");
    }
    // A cast would drop the blanks that end a bpchar.
    return (type.name().equals("bpchar") ? "ROW(" + name(field, copier) + ")" : name(field, copier))
        + "::text COLLATE \"C\"";
  }

  private static String name(Field field, @Nullable TableCopier copier) {
    return copier == null ? field.name() : Identifiers.quote(origin(field, copier).name());
  }

  private static Column origin(Field field, TableCopier copier) {
    return requireNonNull(copier.origins())
        .get(copier.plan().written().stream().map(Field::name).toList().indexOf(field.name()));
  }
}
