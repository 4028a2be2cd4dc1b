package io.pgtrail.verify;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.apply.Field;
import io.pgtrail.change.Column;
import io.pgtrail.change.ColumnType;
import io.pgtrail.change.Identifiers;
import io.pgtrail.copy.Crew;
import io.pgtrail.copy.Lane;
import io.pgtrail.copy.Part;
import io.pgtrail.copy.Pipe;
import io.pgtrail.copy.Share;
import io.pgtrail.copy.Slice;
import io.pgtrail.fault.Fault;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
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

  private final Lane lane;
  private final Share share;
  private Set<Integer> differing = Set.of();

  Hashes(Lane lane, Share share) {
    this.lane = lane;
    this.share = share;
  }

  /** Only where the source's values are the target's, and the target has no others. */
  static boolean canCompare(Share share) {
    return share.isAlone()
        && share.ownsExtraRows()
        && share.pipes().stream().allMatch(pipe -> pipe.origins() != null);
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
   * The condition for the rows of the ranges that differ: a pipe's in the source, or without one
   * the target's.
   */
  String inDifferingRanges(@Nullable Pipe pipe) {
    return differing.size() > RANGES / 4
        ? "true"
        : range(pipe)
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
                    lane.target().connection(),
                    "SET LOCAL max_parallel_workers_per_gather TO DEFAULT");
                return sums(
                    lane.target().connection(),
                    null,
                    share.first().plan().target().only(),
                    byRange);
              } catch (SQLException e) {
                throw SqlFaults.of(e, lane.target().endpoint(), "read " + share.unit().target());
              }
            },
            Crew::spawn);
    Map<Integer, Sum> ours = new HashMap<>();
    try {
      for (Pipe pipe : share.pipes()) {
        for (Part part : pipe.feeder().rows().parts()) {
          part.lock(lane.source());
          sums(lane.source(), pipe, pipe.feeder().rows().from(Slice.whole(part)), byRange)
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
      Connection connection, @Nullable Pipe pipe, String from, boolean byRange)
      throws SQLException {
    // A record's hash is linear in its columns, so values that two rows have swapped would leave
    // the sum alone.
    String hash =
        "hashint8extended(hash_record_extended(ROW("
            + share.compared().stream().map(field -> value(field, pipe)).collect(joining(", "))
            + "), 0), 0)";
    return Sql.query(
            connection,
            "SELECT "
                + (byRange ? range(pipe) : "0")
                + ", count(*), sum("
                + hash
                + ") FROM "
                + from
                + (byRange ? " GROUP BY 1" : " HAVING count(*) > 0"),
            row -> Map.entry(row.getInt(1), new Sum(row.getLong(2), row.getBigDecimal(3))))
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  private String range(@Nullable Pipe pipe) {
    return "(hashtextextended(ROW("
        + (share.key().isEmpty() ? share.compared() : share.key())
            .stream().map(field -> name(field, pipe)).collect(joining(", "))
        + ")::text COLLATE \"C\", 0) & "
        + (RANGES - 1)
        + ")";
  }

  private String value(Field field, @Nullable Pipe pipe) {
    ColumnType type = field.column().type();
    boolean sameType =
        share.pipes().stream().allMatch(each -> origin(field, each).type().equals(type));
    if (sameType && AS_BYTES.containsKey(type.name())) {
      return AS_BYTES.get(type.name()) + "(" + name(field, pipe) + ")";
    }
    if (sameType
        && (EXACT.contains(type.name())
            || (type.name().equals("bpchar") && type.modifier() >= 0))) {
      return name(field, pipe) + (type.name().equals("bpchar") ? " COLLATE \"C\"" : "");
    }
    // A cast would drop the blanks that end a bpchar.
    return (type.name().equals("bpchar") ? "ROW(" + name(field, pipe) + ")" : name(field, pipe))
        + "::text COLLATE \"C\"";
  }

  private static String name(Field field, @Nullable Pipe pipe) {
    return pipe == null ? field.name() : Identifiers.quote(origin(field, pipe).name());
  }

  private static Column origin(Field field, Pipe pipe) {
    return requireNonNull(pipe.origins())
        .get(pipe.plan().written().stream().map(Field::name).toList().indexOf(field.name()));
  }
}
