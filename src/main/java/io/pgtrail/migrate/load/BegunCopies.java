package io.pgtrail.migrate.load;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.snapshot.CopyPipe;
import io.pgtrail.migrate.snapshot.LeafTable;
import io.pgtrail.migrate.snapshot.Slice;
import io.pgtrail.migrate.snapshot.Snapshot;
import io.pgtrail.migrate.snapshot.TableCopier;
import io.pgtrail.model.Code;
import io.pgtrail.model.Column;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.target.postgres.ApplySession;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Lets a load keep the rows that an interrupted one has copied into a large table.
 *
 * <p>A source row that was written before the first load's snapshot, and still exists, was the same
 * under every snapshot since. So if the target has its key, it has that row. A slice whose old rows
 * are all there gets only its newer ones, and all other rows of the target are deleted. The file
 * only says from when a table is being copied. It is written once the table is empty, and losing it
 * costs only the rows.
 */
final class BegunCopies {
  private static final int VERSION = 1;

  /** The age of a transaction id tells old from new only within half of its range. */
  private static final long MAX_TRANSACTIONS = 1_000_000_000;

  private static final String COMPLETE_SLICES =
      """
      SELECT slice, count(*) FROM pg_temp.pgtrail_old o LEFT JOIN (SELECT %s AS id FROM %s) t ON t.id = o.id GROUP BY slice HAVING count(*) = count(t.id)
      """;

  /**
   * A table that is being copied.
   *
   * @param snapshot that of the last load, which the table's state has too if nothing else has
   *     happened to it since
   * @param horizon all transactions before this one had ended at the first snapshot
   * @param origin the source's file and columns, the rules and the target's OID and columns, none
   *     of which may have changed
   */
  public record Begun(TableName target, Lsn snapshot, long horizon, String origin) {}

  /** The file. */
  public record Stored(int version, List<Begun> tables) {}

  /** What is left to copy of a table, and how many rows it has kept. */
  record Rest(List<Slice> slices, long keptRows) {}

  private final PipelineSpec spec;
  private final Snapshot snapshot;
  private final Path file;
  private final Map<TableName, Begun> earlier = new HashMap<>();
  private final Map<TableName, Begun> begun = new LinkedHashMap<>();

  /**
   * {@code failedAt} has the tables whose last load has failed, with the LSN that their states had
   * from it.
   */
  BegunCopies(PipelineSpec spec, Snapshot snapshot, Map<TableName, Lsn> failedAt)
      throws IOException {
    this.spec = spec;
    this.snapshot = snapshot;
    file = spec.home().checkpointFile(spec.replicat().name(), Groups.BEGUN_COPIES);
    Stream.ofNullable(Json.read(file, Stored.class, VERSION))
        .flatMap(stored -> stored.tables().stream())
        .filter(table -> table.snapshot().equals(failedAt.get(table.target())))
        .forEach(table -> earlier.put(table.target(), table));
    begun.putAll(earlier);
  }

  /**
   * Notes that a table is copied from now on. Returns null if it has to be emptied for that, and
   * otherwise commits it with the rows that it keeps.
   */
  @Nullable Rest begin(List<TableCopier> copiers, int workers, ApplySession target)
      throws SQLException {
    TableCopier copier = copiers.get(0);
    TableName name = copier.plan().target().name();
    List<Slice> slices = copier.feeder().rows().slices(workers);
    Begun last = earlier.get(name);
    begun.remove(name);
    if (copiers.size() > 1
        || copier.feeder().rows().parts().size() != 1
        || slices.size() < 2
        || copier.origins() == null
        || keyOf(copier).isEmpty()) {
      return null;
    }
    String origin =
        slices.get(0).part().shape()
            + " "
            + copier.feeder().recorded(spec.map())
            + " "
            + copier.plan().target().oid()
            + " "
            + copier.plan().target().columns().values().stream()
                .map(column -> column.name() + " " + column.typeWithModifier())
                .toList();
    long horizon = snapshot.horizon();
    Rest rest =
        last != null
                && last.origin().equals(origin)
                && horizon - last.horizon() < MAX_TRANSACTIONS
                && target.hasRows(copier.plan().target())
            ? keepOldRows(copier, slices, last.horizon(), target)
            : null;
    begun.put(
        name,
        new Begun(
            name, snapshot.lsn(), rest == null ? horizon : requireNonNull(last).horizon(), origin));
    return rest;
  }

  /** The caller has emptied the tables for which {@link #begin} has returned null. */
  void save() throws IOException {
    if (begun.isEmpty()) {
      DurableFiles.delete(file);
    } else {
      DurableFiles.publish(file, Json.encode(new Stored(VERSION, List.copyOf(begun.values()))));
    }
  }

  /**
   * Returns the places of the primary key's columns among those that are written, or none unless
   * all of them are.
   */
  private static List<Integer> keyOf(TableCopier copier) {
    List<String> written = requireNonNull(copier.origins()).stream().map(Column::name).toList();
    List<Integer> key =
        copier.feeder().rows().table().definition().columns().stream()
            .filter(column -> column.is(Column.Trait.PRIMARY_KEY))
            .map(column -> written.indexOf(column.name()))
            .toList();
    return key.contains(-1) || !copier.feeder().rows().table().table().hasPrimaryKey()
        ? List.of()
        : key;
  }

  private static String idOf(TableCopier copier, IntFunction<String> column) {
    return keyOf(copier).stream()
        .map(column::apply)
        .collect(joining(", ", "ROW(", ")::text COLLATE \"C\""));
  }

  private @Nullable Rest keepOldRows(
      TableCopier copier, List<Slice> slices, long horizon, ApplySession target)
      throws SQLException {
    Connection connection = target.connection();
    // Unlike age(), this gives a row the same answer in every transaction.
    String isOld = "(((" + horizon + " - xmin::text::int8) & 4294967295) BETWEEN 1 AND 2147483647)";
    if (!fetchOldKeys(copier, slices, isOld, connection)) {
      return null;
    }
    String table = copier.plan().target().only();
    String id = idOf(copier, place -> copier.plan().written().get(place).name());
    target.prime(copier.plan());
    Map<Integer, Long> complete =
        Sql.queryVerbatim(
                connection,
                COMPLETE_SLICES.formatted(id, table),
                row -> Map.entry(row.getInt(1), row.getLong(2)))
            .stream()
            .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
    if (complete.isEmpty()) {
      connection.rollback();
      return null;
    }
    spec.checkpoints().markForFilterTable(connection);
    Sql.execute(
        connection,
        "DELETE FROM %s t WHERE NOT EXISTS (SELECT FROM pg_temp.pgtrail_old o WHERE o.id = %s AND o.slice IN (%s))"
            .formatted(
                table,
                idOf(copier, place -> "t." + copier.plan().written().get(place).name()),
                complete.keySet().stream().map(String::valueOf).collect(joining(", "))));
    target.commit();
    long kept = complete.values().stream().mapToLong(Long::longValue).sum();
    spec.tell(
        Code.LOAD_EVENT,
        "%s keeps %s rows from the load that was interrupted."
            .formatted(copier.plan().target().name(), kept));
    return new Rest(
        IntStream.range(0, slices.size())
            .mapToObj(
                place ->
                    complete.containsKey(place)
                        ? slices.get(place).and("NOT " + isOld)
                        : slices.get(place))
            .toList(),
        kept);
  }

  /**
   * Puts the keys of the source's old rows in a temporary table. Returns false if the source's
   * table has changed, which the copy then finds too.
   */
  private boolean fetchOldKeys(
      TableCopier copier, List<Slice> slices, String isOld, Connection target) throws SQLException {
    String id =
        idOf(
            copier, place -> Identifiers.quote(requireNonNull(copier.origins()).get(place).name()));
    try (Connection source = spec.openSource(TaskLog.Kind.LOAD)) {
      source.setAutoCommit(false);
      snapshot.enter(source);
      slices.get(0).part().lock(source);
      Sql.execute(source, "SET LOCAL enable_seqscan = off");
      Sql.execute(
          target,
          "CREATE TEMP TABLE pgtrail_old (id text COLLATE \"C\", slice int) ON COMMIT DROP");
      for (int place = 0; place < slices.size(); place++) {
        CopyPipe.run(
            source,
            "SELECT "
                + id
                + ", "
                + place
                + " FROM "
                + copier.feeder().rows().from(slices.get(place).and(isOld)),
            target,
            "pg_temp.pgtrail_old");
      }
      Sql.execute(target, "ANALYZE pg_temp.pgtrail_old");
      return true;
    } catch (LeafTable.Changed changed) {
      return false;
    }
  }
}
