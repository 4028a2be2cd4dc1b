package io.pgtrail.target.postgres.batch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.pgtrail.model.TableName;
import io.pgtrail.runtime.concurrent.Interval;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.NativeQuery;
import org.postgresql.core.Oid;
import org.postgresql.core.ParameterList;
import org.postgresql.core.Parser;
import org.postgresql.core.Query;
import org.postgresql.core.QueryExecutor;
import org.postgresql.core.ResultCursor;
import org.postgresql.core.ResultHandlerBase;
import org.postgresql.core.Tuple;

/**
 * Keeps a session's statements prepared, and runs any mix of them in one round trip. JDBC can batch
 * only the executions of one statement, so this uses the driver's QueryExecutor, as
 * PreparedStatementsContractIT shows. One thread at a time uses it.
 */
final class PreparedStatements {
  /** Each takes some tens of kilobytes of the server's memory. */
  private static final int MAX_KEPT = 4096;

  /** A plan that was made for a nearly empty table may scan it, and must not outlast its growth. */
  private static final int MAX_INSERTS_PER_PLAN = 1024;

  /** A statement, and the table whose growth makes its plan stale; null if there is none. */
  record Call(BoundStatement statement, @Nullable TableName table) {}

  /** The number of rows that each call has changed or counted, up to the one that has failed. */
  record Results(List<Long> counts, @Nullable SQLException failure) {}

  private record Prepared(NativeQuery text, Query query) {}

  private static final class OfTable {
    final Map<String, Prepared> statements = new HashMap<>();
    long inserts;
  }

  private final QueryExecutor executor;
  private final Map<TableName, OfTable> tables = new HashMap<>();
  private final OfTable others = new OfTable();
  private final Interval fullReset = new Interval(Duration.ofMinutes(1));
  private int kept;

  PreparedStatements(Connection connection) throws SQLException {
    executor = connection.unwrap(BaseConnection.class).getQueryExecutor();
  }

  /** Notes that a table has grown, and has its statements planned anew if that adds up. */
  void inserted(TableName table, long rows) {
    OfTable known = tables.get(table);
    if (known != null && (known.inserts += rows) >= MAX_INSERTS_PER_PLAN) {
      forget(table);
    }
  }

  void forget(TableName table) {
    OfTable known = tables.remove(table);
    if (known != null) {
      known.statements.values().forEach(prepared -> prepared.query().close());
      kept -= known.statements.size();
    }
  }

  Results run(List<Call> calls) throws SQLException {
    // Evicting the least recently used would evict each just before its turn, as batches go through
    // their tables in rounds.
    if (kept >= MAX_KEPT && fullReset.isDue()) {
      List.copyOf(tables.keySet()).forEach(this::forget);
    }
    List<Prepared> all = new ArrayList<>(calls.size());
    List<Prepared> transientOnes = new ArrayList<>();
    for (Call call : calls) {
      all.add(prepare(call, transientOnes));
    }
    Query query = composite(all);
    Counter counter = new Counter();
    try {
      executor.execute(
          query, bind(query, calls), counter, 0, 0, QueryExecutor.QUERY_NO_BINARY_TRANSFER);
      return new Results(counter.counts, null);
    } catch (SQLException e) {
      return new Results(counter.counts, e);
    } finally {
      transientOnes.forEach(prepared -> prepared.query().close());
    }
  }

  private Prepared prepare(Call call, List<Prepared> transientOnes) throws SQLException {
    String sql = call.statement().sql();
    OfTable table = call.table() == null ? others : tables.get(call.table());
    Prepared prepared = table == null ? null : table.statements.get(sql);
    if (prepared == null) {
      NativeQuery text = Parser.parseJdbcSql(sql, true, true, true, false, false).get(0);
      prepared = new Prepared(text, executor.wrap(List.of(text)));
      if (call.table() == null) {
        others.statements.put(sql, prepared);
      } else if (kept < MAX_KEPT) {
        tables.computeIfAbsent(call.table(), unused -> new OfTable()).statements.put(sql, prepared);
        kept++;
      } else {
        transientOnes.add(prepared);
      }
    }
    return prepared;
  }

  /** The driver makes new parts for a composite query, so the prepared ones take their places. */
  private Query composite(List<Prepared> parts) {
    if (parts.size() == 1) {
      return parts.get(0).query();
    }
    Query composite = executor.wrap(parts.stream().map(Prepared::text).toList());
    Arrays.setAll(requireNonNull(composite.getSubqueries()), place -> parts.get(place).query());
    return composite;
  }

  private static ParameterList bind(Query query, List<Call> calls) throws SQLException {
    ParameterList list = query.createParameterList();
    int place = 1;
    for (Call call : calls) {
      for (BoundStatement.Parameter parameter : call.statement().parameters()) {
        ByteBuffer bytes = parameter.bytes();
        if (bytes == null) {
          list.setNull(place++, parameter.type());
        } else if (parameter.type() == Oid.BYTEA) {
          list.setBytea(place++, bytes.array(), bytes.position(), bytes.remaining());
        } else {
          list.setBinaryParameter(place++, bytes.array(), parameter.type());
        }
      }
    }
    return list;
  }

  private static final class Counter extends ResultHandlerBase {
    final List<Long> counts = new ArrayList<>();

    @Override
    public void handleResultRows(
        Query query,
        org.postgresql.core.Field[] fields,
        List<Tuple> rows,
        @Nullable ResultCursor cursor) {
      counts.add(Long.valueOf(new String(requireNonNull(rows.get(0).get(0)), UTF_8)));
    }

    @Override
    public void handleCommandStatus(String status, long rows, long insertedOid) {
      counts.add(rows);
    }

    /** A warning changes no count. */
    @Override
    public void handleWarning(SQLWarning warning) {}
  }
}
