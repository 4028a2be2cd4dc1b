package io.pgtrail.migrate.database;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Memberships;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.privileges.Ownership;
import io.pgtrail.target.postgres.ApplySession;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.LongPredicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compares a target's large objects with the source's, and brings the difference: contents, owners,
 * grants and comments. Each batch commits by itself, so after a crash the next run has less to
 * bring. Memory is bounded by a batch.
 */
public final class LargeObjects {
  private static final int OBJECTS_PER_BATCH = 500;
  private static final int PIECE_BYTES = 256 * 1024;
  private static final int BYTES_PER_FETCH = 4 << 20;
  private static final long MAX_OID = 0xFFFF_FFFFL;

  private static final String LISTED =
      """
      SELECT oid, pg_get_userbyid(lomowner), array_to_string(coalesce(lomacl, acldefault('L', lomowner)), ','), obj_description(oid, 'pg_largeobject')
      FROM pg_largeobject_metadata WHERE oid > ?::oid AND oid <= ?::oid ORDER BY oid LIMIT ?
      """;

  /** The array has each descriptor closed right after its use. 262144 is INV_READ. */
  private static final String SIZES =
      """
      SELECT oid, (ARRAY[lo_lseek64(descriptor, 0, 2), lo_close(descriptor)])[1] AS size
      FROM (SELECT oid, lo_open(oid, 262144) FROM unnest(?::oid[]) oid OFFSET 0) opened(oid, descriptor) OFFSET 0
      """;

  private static final String DIGESTS =
      "SELECT oid, (SELECT encode(sha256(string_agg(sha256(lo_get(oid, place, %1$s)), '' ORDER BY place)), 'hex') FROM generate_series(0, size, %1$s) place) FROM (%2$s) sized"
          .formatted(PIECE_BYTES, SIZES);

  /** How many the source has, and how many were missing, extra or different on the target. */
  public record Tally(long total, long missing, long extra, long different) {
    static final Tally NONE = new Tally(0, 0, 0, 0);

    Tally plus(Tally other) {
      return new Tally(
          total + other.total,
          missing + other.missing,
          extra + other.extra,
          different + other.different);
    }

    public boolean isEqual() {
      return missing + extra + different == 0;
    }

    @Override
    public String toString() {
      return "%d missing, %d extra, %d different".formatted(missing, extra, different);
    }
  }

  private record Entry(long oid, Ownership ownership, @Nullable String comment) {}

  private record Piece(long oid, long offset) {}

  private final Connection source;
  private final ApplySession target;

  /**
   * The source's connection is in a transaction of REPEATABLE READ, whose snapshot is the one that
   * is copied.
   */
  public LargeObjects(Connection source, ApplySession target) {
    this.source = source;
    this.target = target;
  }

  /** Work with the large objects of one snapshot. */
  @FunctionalInterface
  public interface Work<T> {
    T run(LargeObjects objects) throws SQLException;
  }

  /** Runs the work under a new snapshot of the source, whose connection is in autocommit. */
  public static <T> T inSnapshot(Connection source, ApplySession target, Work<T> work)
      throws SQLException {
    return Sql.inTransaction(
        source,
        () -> {
          Sql.execute(source, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
          return work.run(new LargeObjects(source, target));
        });
  }

  public static boolean existIn(Connection connection) throws SQLException {
    return Sql.holds(connection, "SELECT true FROM pg_largeobject_metadata LIMIT 1");
  }

  /** Fails unless the login can read them all. Only an object's own ACL gives that right. */
  public static void requireReadable(Connection connection, Endpoint endpoint) throws SQLException {
    List<String> owners =
        Sql.strings(
            connection,
            """
        SELECT DISTINCT CASE WHEN %s THEN '' ELSE lomowner::regrole::text END FROM (SELECT DISTINCT lomowner, lomacl::text FROM pg_largeobject_metadata) kinds
        WHERE NOT current_setting('lo_compat_privileges')::bool AND NOT EXISTS (
          SELECT FROM aclexplode(coalesce(lomacl::aclitem[], acldefault('L', lomowner)))
          WHERE privilege_type = 'SELECT' AND CASE grantee WHEN 0 THEN true ELSE pg_has_role(grantee, 'USAGE') END)
        """
                .formatted(Memberships.isSuperuser("lomowner")));
    if (!owners.isEmpty()
        && !Sql.holds(connection, "SELECT rolsuper FROM pg_roles WHERE rolname = current_user")) {
      throw SqlFaults.rightMissing(
          "Role " + endpoint.role() + " may not read all large objects.",
          endpoint,
          owners.contains("")
              ? "SELECT format('GRANT SELECT ON LARGE OBJECT %s TO %I', oid, "
                  + Sql.literal(endpoint.user())
                  + ") FROM pg_largeobject_metadata \\gexec"
              : "GRANT " + String.join(", ", owners) + " TO " + endpoint.role() + ";");
    }
  }

  /** Returns a transaction id at or after which all are that the source's snapshot does not see. */
  public String horizon() throws SQLException {
    return Sql.string(source, "SELECT pg_snapshot_xmin(pg_current_snapshot())::xid::text");
  }

  /**
   * Returns which objects may have been written since a {@link #horizon}. Only a role that may read
   * pg_largeobject can rule any out.
   */
  public LongPredicate writtenSince(String horizon) throws SQLException {
    if (!Sql.holds(source, "SELECT has_table_privilege('pg_largeobject', 'SELECT')")) {
      return oid -> true;
    }
    return Set.copyOf(
            Sql.query(
                source,
                """
        SELECT loid FROM pg_largeobject WHERE age(xmin) <= age(?::xid) UNION SELECT oid FROM pg_largeobject_metadata WHERE age(xmin) <= age(?::xid)
        """,
                row -> row.getLong(1),
                horizon,
                horizon))
        ::contains;
  }

  public Tally compare() throws SQLException {
    return walk(oid -> true, (batch) -> {});
  }

  /**
   * Brings the difference, and returns what that was. Contents are compared only where {@code
   * mayDiffer} holds.
   */
  public Tally copy(LongPredicate mayDiffer) throws SQLException {
    return walk(mayDiffer, this::mend);
  }

  /** The objects of a range of OIDs, and those of both sides whose contents differ. */
  private record Batch(Map<Long, Entry> wanted, Map<Long, Entry> found, Set<Long> rewritten) {
    Set<Long> missing() {
      return wanted.keySet().stream().filter(oid -> !found.containsKey(oid)).collect(toSet());
    }

    Set<Long> extra() {
      return found.keySet().stream().filter(oid -> !wanted.containsKey(oid)).collect(toSet());
    }
  }

  @FunctionalInterface
  private interface BatchWork {
    void run(Batch batch) throws SQLException;
  }

  private Tally walk(LongPredicate mayDiffer, BatchWork work) throws SQLException {
    Tally tally = Tally.NONE;
    for (long after = 0; after < MAX_OID; ) {
      NavigableMap<Long, Entry> wanted = list(source, after, MAX_OID);
      long through = wanted.size() < OBJECTS_PER_BATCH ? MAX_OID : wanted.lastKey();
      NavigableMap<Long, Entry> found = list(target.connection(), after, through);
      after = found.size() < OBJECTS_PER_BATCH ? through : found.lastKey();
      Batch batch = batchOf(wanted.headMap(after, true), found, mayDiffer);
      long different = 0;
      for (Entry entry : found.values()) {
        Entry other = batch.wanted().get(entry.oid());
        different +=
            other != null
                    && (batch.rewritten().contains(entry.oid())
                        || !statements(entry, other).isEmpty())
                ? 1
                : 0;
      }
      tally =
          tally.plus(
              new Tally(
                  batch.wanted().size(), batch.missing().size(), batch.extra().size(), different));
      work.run(batch);
      target.connection().rollback();
    }
    return tally;
  }

  private static NavigableMap<Long, Entry> list(Connection connection, long after, long through)
      throws SQLException {
    return new TreeMap<>(
        Sql.map(
            connection,
            LISTED,
            row -> row.getLong(1),
            row ->
                new Entry(
                    row.getLong(1),
                    new Ownership(row.getString(2), row.getString(3)),
                    row.getString(4)),
            after,
            through,
            OBJECTS_PER_BATCH));
  }

  private Batch batchOf(Map<Long, Entry> wanted, Map<Long, Entry> found, LongPredicate mayDiffer)
      throws SQLException {
    List<Long> suspects =
        wanted.keySet().stream().filter(found::containsKey).filter(mayDiffer::test).toList();
    Map<Long, String> theirs = digests(source, suspects);
    Map<Long, String> ours = digests(target.connection(), suspects);
    return new Batch(
        wanted,
        found,
        suspects.stream()
            .filter(oid -> !Objects.equals(theirs.get(oid), ours.get(oid)))
            .collect(toSet()));
  }

  private static Map<Long, String> digests(Connection connection, List<Long> oids)
      throws SQLException {
    return oids.isEmpty()
        ? Map.of()
        : Sql.map(
            connection,
            DIGESTS,
            row -> row.getLong(1),
            row -> row.getString(2),
            (Object) array(oids.stream()));
  }

  private static long[] array(Stream<Long> values) {
    return values.mapToLong(Long::longValue).toArray();
  }

  private void mend(Batch batch) throws SQLException {
    Connection connection = target.connection();
    List<Long> gone = Stream.concat(batch.extra().stream(), batch.rewritten().stream()).toList();
    List<Long> made =
        Stream.concat(batch.missing().stream(), batch.rewritten().stream()).sorted().toList();
    Map<Long, Entry> found = new HashMap<>(batch.found());
    if (!gone.isEmpty() || !made.isEmpty()) {
      Sql.run(
          connection,
          "SELECT lo_unlink(unnest(?::oid[])); SELECT lo_create(unnest(?::oid[]))",
          array(gone.stream()),
          array(made.stream()));
      fill(made);
    }
    if (!made.isEmpty()) {
      found.putAll(list(connection, made.get(0) - 1, made.get(made.size() - 1)));
    }
    List<String> statements = new ArrayList<>();
    for (Entry wanted : batch.wanted().values()) {
      statements.addAll(statements(requireNonNull(found.get(wanted.oid())), wanted));
    }
    if (!gone.isEmpty() || !made.isEmpty() || !statements.isEmpty()) {
      Sql.execute(connection, String.join("; ", statements));
      target.commit();
    }
  }

  private List<String> statements(Entry found, Entry wanted) throws SQLException {
    if (found.equals(wanted)) {
      return List.of();
    }
    String name = "LARGE OBJECT " + wanted.oid();
    List<String> statements =
        new ArrayList<>(
            found
                .ownership()
                .statementsTo(wanted.ownership(), name, Connections.version(target.connection())));
    if (!Objects.equals(found.comment(), wanted.comment())) {
      statements.add(
          "COMMENT ON "
              + name
              + " IS "
              + (wanted.comment() == null ? "NULL" : Sql.literal(wanted.comment())));
    }
    return statements;
  }

  /** Small objects cross together, and a large one in pieces. */
  private void fill(List<Long> oids) throws SQLException {
    List<Piece> pieces = new ArrayList<>();
    long bytes = 0;
    for (long[] object :
        Sql.query(
            source,
            SIZES,
            row -> new long[] {row.getLong(1), row.getLong(2)},
            (Object) array(oids.stream()))) {
      for (long offset = 0; offset < object[1]; offset += PIECE_BYTES) {
        pieces.add(new Piece(object[0], offset));
        bytes += Math.min(PIECE_BYTES, object[1] - offset);
        if (bytes >= BYTES_PER_FETCH) {
          transfer(pieces);
          pieces.clear();
          bytes = 0;
        }
      }
    }
    transfer(pieces);
  }

  private void transfer(List<Piece> pieces) throws SQLException {
    long[] oids = array(pieces.stream().map(Piece::oid));
    long[] offsets = array(pieces.stream().map(Piece::offset));
    List<byte[]> contents =
        Sql.query(
            source,
            "SELECT lo_get(oid, place, "
                + PIECE_BYTES
                + ") FROM unnest(?::oid[], ?::int8[]) WITH ORDINALITY piece(oid, place, n) ORDER BY n",
            row -> row.getBytes(1),
            oids,
            offsets);
    Sql.run(
        target.connection(),
        "SELECT lo_put(oid, place, content) FROM unnest(?::oid[], ?::int8[], ?::bytea[]) piece(oid, place, content)",
        oids,
        offsets,
        contents.toArray(byte[][]::new));
  }
}
