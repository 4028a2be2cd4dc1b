package io.pgtrail.replicat;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Transform;
import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.mapping.expression.RowRejected;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.Destination;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.Sink;
import io.pgtrail.target.TableSink;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds the target tables of each source table, and maps its changes for them. It keeps what it has
 * found until it is told that the tables or their states may have changed.
 */
final class Router {
  /** Where one source table's changes go. */
  private static final class Routing {
    final List<Destination> destinations = new ArrayList<>();

    /** Those that have not had a change yet. */
    final List<Destination> unfed = new ArrayList<>();

    /** Whether a route is left out because of its table's state. */
    boolean holdsBack;

    /** From which commit on such a route is needed; null if none ever is. */
    @Nullable Lsn due;

    /** For a table that no MAP takes. */
    ChangeCounters.@Nullable Counter unmapped;
  }

  private final Sink sink;
  private final ServedTables served;
  private final ErrorPolicy errors;
  private final ChangeCounters counters;
  private final Map<TableDefinition, Routing> routings = new HashMap<>();
  private final List<Map.Entry<Destination, RowChange>> mapped = new ArrayList<>();

  /** The chunk that is being applied, until the sink has been told of its tables. */
  private List<TrailRecord> coming = List.of();

  Router(Sink sink, ServedTables served, ErrorPolicy errors, ChangeCounters counters) {
    this.sink = sink;
    this.served = served;
    this.errors = errors;
    this.counters = counters;
  }

  /** The routes that a change of this commit would take. */
  static List<TableMap.Route> dueRoutes(
      Sink sink, ServedTables served, TableDefinition source, Lsn commit) {
    return sink.routes(source).stream()
        .filter(
            route -> {
              Lsn from = served.appliesFrom(source, route.target());
              return from != null && !commit.isBefore(from);
            })
        .toList();
  }

  void forget() {
    routings.clear();
  }

  /** Says which records come next; none, once they are done with. */
  void expect(List<TrailRecord> chunk) {
    coming = chunk;
  }

  /** None if no MAP takes the table, or it waits for a load. */
  List<Destination> destinations(TableDefinition source, Event.Begin transaction) {
    return routing(source, transaction).destinations;
  }

  boolean holdsBack(TableDefinition source, Event.Begin transaction) {
    return routing(source, transaction).holdsBack;
  }

  /**
   * Maps a row change for the destinations that are wanted, and hands each result to the writer.
   */
  void route(TrailRecord record, EvalContext context, Predicate<Destination> wanted, Writer writer)
      throws IOException {
    RowChange change = (RowChange) record.event();
    Event.Begin transaction = context.transaction();
    Routing routing = routing(change.table(), transaction);
    if (routing.unmapped != null) {
      routing.unmapped.count(ChangeCounters.Measure.IGNORES);
    }
    mapped.clear();
    for (Destination destination : routing.destinations) {
      if (wanted.test(destination)) {
        map(record, context, destination);
      }
    }
    for (Map.Entry<Destination, RowChange> each : mapped) {
      Destination destination = each.getKey();
      if (!routing.unfed.isEmpty() && routing.unfed.remove(destination)) {
        // A constant in the key may come from an earlier group, so only a row tells its value.
        served.feed(
            change.table(),
            destination.route(),
            destination.table().scopeOf(each.getValue()),
            transaction.commitLsn());
      }
      destination.counter().count(each.getValue().kind());
      writer.write(
          new MappedChange(
              each.getValue(),
              record,
              transaction,
              destination,
              mapped.size() == 1 && !routing.holdsBack));
    }
  }

  /** Takes a mapped change. */
  @FunctionalInterface
  interface Writer {
    void write(MappedChange change) throws IOException;
  }

  private void map(TrailRecord record, EvalContext context, Destination destination) {
    RowChange change = (RowChange) record.event();
    Transform transform = destination.table().transform();
    try {
      RowChange result = transform.apply(change, context);
      RowChange before = result == null ? null : transform.beforeImage(change, context);
      if (before != null) {
        mapped.add(Map.entry(destination, before));
      }
      if (result != null) {
        // Deletes go first, since the row may be passing from one MAP's filter into another's in
        // the same table.
        mapped.add(
            result.kind() == RowChange.Kind.DELETE ? 0 : mapped.size(),
            Map.entry(destination, result));
      }
    } catch (RowRejected rejected) {
      errors.reject(
          destination,
          context.transaction(),
          new ChangeFailure(record, rejected, rejected.state()));
    }
  }

  private Routing routing(TableDefinition source, Event.Begin transaction) {
    Routing routing = routings.get(source);
    if (routing == null
        || (routing.due != null && !transaction.commitLsn().isBefore(routing.due))) {
      routing =
          transaction.isOfSnapshot() ? bindAll(source) : bindDue(source, transaction.commitLsn());
      routings.put(source, routing);
    }
    return routing;
  }

  /** No state holds back the rows of a load. */
  private Routing bindAll(TableDefinition source) {
    return bind(source, new Routing(), route -> true);
  }

  /**
   * A commit that a load has covered asks nothing of the target, whose table may have other columns
   * by now.
   */
  private Routing bindDue(TableDefinition source, Lsn commit) {
    announceComing();
    served.meet(source, commit);
    Routing routing = new Routing();
    bind(
        source,
        routing,
        route -> {
          Lsn from = served.appliesFrom(source, route.target());
          boolean isDue = from != null && !commit.isBefore(from);
          routing.holdsBack |= !isDue;
          if (!isDue && from != null && (routing.due == null || from.isBefore(routing.due))) {
            routing.due = from;
          }
          return isDue;
        });
    routing.destinations.forEach(
        destination -> served.feed(source, destination.route(), "", commit));
    routing.unfed.addAll(routing.destinations);
    return routing;
  }

  private Routing bind(TableDefinition source, Routing routing, Predicate<TableMap.Route> wanted) {
    for (TableSink table : sink.bind(source, wanted)) {
      table.describe().forEach(served::tell);
      routing.destinations.add(
          new Destination(
              table,
              counters.counter(
                  new ChangeCounters.Flow(null, source.name(), table.route().target()))));
    }
    if (routing.destinations.isEmpty() && !routing.holdsBack) {
      routing.unmapped = counters.counter(new ChangeCounters.Flow(null, source.name(), null));
      served.tell("No MAP takes " + source.name() + ", so its changes are not applied.");
    }
    return routing;
  }

  private void announceComing() {
    List<TrailRecord> chunk = coming;
    coming = List.of();
    Set<TableDefinition> unknown = new HashSet<>();
    for (TrailRecord record : chunk) {
      if (record.event() instanceof Event.Ddl) {
        return;
      }
      if (record.event() instanceof RowChange change && !routings.containsKey(change.table())) {
        unknown.add(change.table());
      }
    }
    if (unknown.size() > 1) {
      // The tables that are being loaded are left out, since their locks would hold up the others.
      sink.expect(unknown, (source, route) -> served.appliesFrom(source, route.target()) != null);
    }
  }
}
