package io.pgtrail.migrate.verify;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.migrate.snapshot.ComparisonGroup;
import io.pgtrail.migrate.snapshot.CopyWorkers;
import io.pgtrail.migrate.snapshot.LeafTable;
import io.pgtrail.migrate.snapshot.Slice;
import io.pgtrail.migrate.snapshot.TableCopier;
import io.pgtrail.migrate.snapshot.WorkerSessions;
import io.pgtrail.model.Column;
import io.pgtrail.model.ColumnType;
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
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Compares a table by hashes that each server computes over its own rows: first one sum for all
 * rows, and if those differ, one for each range of the key's hash. Equal rows may hash differently,
 * for example under another encoding. That only costs a row-by-row comparison of their ranges.
 */
final class Hashes {
  private static final int RANGES = 4096;

  /** Equal values of these types have equal text, so their own hash function can save the cast. */
  private static final Set<String> EXACT =
      Set.of("boolean", "smallint", "integer", "uuid", "bytea", "date");

  /**
   * PostgreSQL's hash of these types XORs the two halves of the value, so -1 and 4294967295
   * collide. Their binary form is hashed instead.
   */
  private static final Map<String, String> AS_BYTES =
      Map.of(
          "bigint", "int8send",
          "timestamp without time zone", "timestamp_send",
          "timestamp with time zone", "timestamptz_send");

  private record Sum(long rows, BigDecimal hash) {
    Sum plus(Sum other) {
      return new Sum(rows + other.rows, hash.add(other.hash));
    }
  }

  private final WorkerSessions worker;
  private final ComparisonGroup group;
  private Set<Integer> differing = Set.of();

  Hashes(WorkerSessions worker, ComparisonGroup group) {
    this.worker = worker;
    this.group = group;
  }

  /** Hashes work only if the mapping computes no value, and the target has no other rows. */
  static boolean canCompare(ComparisonGroup group) {
    return group.isAlone()
        && group.ownsExtraRows()
        && group.copiers().stream().allMatch(copier -> copier.origins() != null);
  }

  /** Compares the hashes, and returns the number of the source's rows. */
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

  /** Returns the SQL condition for a copier's source rows in the ranges that differ. */
  String suspectInSource(TableCopier copier) {
    return inDifferingRanges(sourceNames(copier));
  }

  String suspectInTarget() {
    return inDifferingRanges(Field::name);
  }

  private String inDifferingRanges(Function<Field, String> names) {
    String ranges = differing.stream().map(String::valueOf).collect(joining(",", "'{", "}'"));
    return differing.size() > RANGES / 4 ? "true" : range(names) + " = ANY (" + ranges + ")";
  }

  private long compare(boolean byRange) throws SQLException {
    CompletableFuture<Map<Integer, Sum>> targetSums =
        CompletableFuture.supplyAsync(() -> targetSums(byRange), CopyWorkers::spawn);
    Map<Integer, Sum> source = new HashMap<>();
    try {
      for (TableCopier copier : group.copiers()) {
        for (LeafTable part : copier.feeder().rows().parts()) {
          part.lock(worker.source());
          String from = copier.feeder().rows().from(Slice.whole(part));
          sums(worker.source(), sourceNames(copier), from, byRange)
              .forEach((range, sum) -> source.merge(range, sum, Sum::plus));
        }
      }
    } finally {
      targetSums.exceptionally(reportedBelow -> Map.of()).join();
    }
    Map<Integer, Sum> target = Sql.resultOf(targetSums);
    differing =
        Stream.concat(source.keySet().stream(), target.keySet().stream())
            .filter(range -> !Objects.equals(source.get(range), target.get(range)))
            .collect(toSet());
    return source.values().stream().mapToLong(Sum::rows).sum();
  }

  private Map<Integer, Sum> targetSums(boolean byRange) {
    Connection target = worker.target().connection();
    try {
      Sql.execute(target, "SET LOCAL max_parallel_workers_per_gather TO DEFAULT");
      worker.target().prime(group.first().plan());
      return sums(target, Field::name, group.first().plan().target().only(), byRange);
    } catch (SQLException e) {
      throw SqlFaults.of(e, worker.target().endpoint(), "read " + group.targetTable().target());
    }
  }

  private Map<Integer, Sum> sums(
      Connection connection, Function<Field, String> names, String from, boolean byRange)
      throws SQLException {
    String values =
        group.compared().stream().map(field -> value(field, names)).collect(joining(", "));
    // A record's hash is linear in its columns, so it is hashed again. Otherwise values that two
    // rows have swapped would leave the sum unchanged.
    String sql =
        "SELECT %s, count(*), sum(hashint8extended(hash_record_extended(ROW(%s), 0), 0)) FROM %s %s"
            .formatted(
                byRange ? range(names) : "0",
                values,
                from,
                byRange ? "GROUP BY 1" : "HAVING count(*) > 0");
    Sql.RowReader<Map.Entry<Integer, Sum>> reader =
        row -> Map.entry(row.getInt(1), new Sum(row.getLong(2), row.getBigDecimal(3)));
    return Sql.queryVerbatim(connection, sql, reader).stream()
        .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  private String range(Function<Field, String> names) {
    String key = group.identifying().stream().map(names).collect(joining(", "));
    return "(hashtextextended(ROW(" + key + ")::text COLLATE \"C\", 0) & " + (RANGES - 1) + ")";
  }

  private String value(Field field, Function<Field, String> names) {
    String name = names.apply(field);
    ColumnType type = field.column().type();
    boolean isPadded = type.name().equals("bpchar");
    boolean sameType =
        group.copiers().stream().allMatch(each -> origin(field, each).type().equals(type));
    if (sameType && AS_BYTES.containsKey(type.name())) {
      return AS_BYTES.get(type.name()) + "(" + name + ")";
    }
    if (sameType && (EXACT.contains(type.name()) || (isPadded && type.modifier() >= 0))) {
      return name + (isPadded ? " COLLATE \"C\"" : "");
    }
    // A bpchar goes into a ROW, since a plain cast to text would drop its trailing blanks.
    return (isPadded ? "ROW(" + name + ")" : name) + "::text COLLATE \"C\"";
  }

  private static Function<Field, String> sourceNames(TableCopier copier) {
    return field -> Identifiers.quote(origin(field, copier).name());
  }

  private static Column origin(Field field, TableCopier copier) {
    return requireNonNull(copier.origins())
        .get(copier.plan().written().stream().map(Field::name).toList().indexOf(field.name()));
  }
}
