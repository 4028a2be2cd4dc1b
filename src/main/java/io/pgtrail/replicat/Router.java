package io.pgtrail.replicat;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Transform;
import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.mapping.expression.RowRejected;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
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
 * Finds the target tables of each source table, and maps its changes for them. Routes are cached
 * until {@link #forget}, which must follow any change of a table or its state.
 */
final class Router {
  private static final class Routing {
    final List<Destination> destinations = new ArrayList<>();

    /** These destinations have had no row yet, so their scope is not recorded. */
    final List<Destination> unfed = new ArrayList<>();

    /** Whether a route is left out because of its table's state. */
    boolean holdsBack;

    /** The earliest commit LSN at which such a route applies, or null if none is known. */
    @Nullable Lsn due;

    /** Counts the ignored changes if no MAP takes the table. */
    ChangeCounters.@Nullable Counter unmapped;
  }

  private final Sink sink;
  private final ServedTables served;
  private final ErrorPolicy errors;
  private final ChangeCounters counters;
  private final Map<TableDefinition, Routing> routings = new HashMap<>();

  /** The report's lines on each source table, none of which it gets twice. */
  private final Map<TableName, Set<String>> told = new HashMap<>();

  private final List<Map.Entry<Destination, RowChange>> mapped = new ArrayList<>();

  /** The current chunk is kept until the sink has looked up its tables in one query. */
  private List<TrailRecord> currentChunk = List.of();

  Router(Sink sink, ServedTables served, ErrorPolicy errors, ChangeCounters counters) {
    this.sink = sink;
    this.served = served;
    this.errors = errors;
    this.counters = counters;
  }

  static List<TableMap.Route> dueRoutes(
      Sink sink, ServedTables served, TableDefinition source, Lsn commit) {
    return sink.routes(source).stream()
        .filter(route -> isDue(served.appliesFrom(source, route.target()), commit))
        .toList();
  }

  private static boolean isDue(@Nullable Lsn from, Lsn commit) {
    return from != null && !commit.isBefore(from);
  }

  void forget() {
    routings.clear();
  }

  /** Releases all that is kept for source tables of these names, which are gone. */
  void retire(List<TableName> names) {
    names.forEach(told::remove);
    counters.retire(names);
  }

  private void tell(TableDefinition source, String text) {
    if (told.computeIfAbsent(source.name(), unused -> new HashSet<>()).add(text)) {
      served.tell(text);
    }
  }

  /** Takes the next chunk. An empty list releases the last one's memory. */
  void expect(List<TrailRecord> chunk) {
    currentChunk = chunk;
  }

  /** Returns no destination for a table that no MAP takes, or that waits for a load. */
  List<Destination> destinations(TableDefinition source, Event.Begin transaction) {
    return routing(source, transaction).destinations;
  }

  boolean holdsBack(TableDefinition source, Event.Begin transaction) {
    return routing(source, transaction).holdsBack;
  }

  /** Maps the change for every destination before it writes any, so that deletes can go first. */
  void route(TrailRecord record, EvalContext context, Predicate<Destination> wanted, Writer writer)
      throws IOException {
    RowChange change = (RowChange) record.event();
    Event.Begin transaction = context.transaction();
    Routing routing = routing(change.table(), transaction);
    if (routing.unmapped != null) {
      routing.unmapped.count(ChangeCounters.Measure.IGNORES);
    }
    mapped.clear();
    boolean hasOtherEffects = routing.holdsBack;
    for (Destination destination : routing.destinations) {
      if (wanted.test(destination)) {
        hasOtherEffects |= !map(record, context, destination);
      }
    }
    boolean isSole = mapped.size() == 1 && !hasOtherEffects;
    for (Map.Entry<Destination, RowChange> each : mapped) {
      Destination destination = each.getKey();
      RowChange result = each.getValue();
      if (!routing.unfed.isEmpty() && routing.unfed.remove(destination)) {
        // A key constant may be set by the Extract or a pump, so only a row shows its value.
        String scope = destination.table().scopeOf(result);
        served.addSource(change.table(), destination.route(), scope, transaction.commitLsn());
      }
      destination.counter().count(result.kind());
      writer.write(new MappedChange(result, record, transaction, destination, isSole));
    }
  }

  @FunctionalInterface
  interface Writer {
    void write(MappedChange change) throws IOException;
  }

  /** Returns false if the change is rejected, which may write an exception row. */
  private boolean map(TrailRecord record, EvalContext context, Destination destination) {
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
        int place = result.kind() == RowChange.Kind.DELETE ? 0 : mapped.size();
        mapped.add(place, Map.entry(destination, result));
      }
      return true;
    } catch (RowRejected rejected) {
      ChangeFailure failure = new ChangeFailure(record, rejected, rejected.state());
      errors.reject(destination, context.transaction(), failure);
      return false;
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

  /** Binds no table whose snapshot has this commit, since its columns may differ by now. */
  private Routing bindDue(TableDefinition source, Lsn commit) {
    prefetchTables();
    served.checkSource(source, commit);
    Routing routing = new Routing();
    bind(
        source,
        routing,
        route -> {
          Lsn from = served.appliesFrom(source, route.target());
          boolean isDue = isDue(from, commit);
          routing.holdsBack |= !isDue;
          if (!isDue && from != null && (routing.due == null || from.isBefore(routing.due))) {
            routing.due = from;
          }
          return isDue;
        });
    routing.destinations.forEach(
        destination -> served.addSource(source, destination.route(), "", commit));
    routing.unfed.addAll(routing.destinations);
    return routing;
  }

  private Routing bind(TableDefinition source, Routing routing, Predicate<TableMap.Route> wanted) {
    for (TableSink table : sink.bind(source, wanted)) {
      table.describe().forEach(text -> tell(source, text));
      ChangeCounters.Flow flow =
          new ChangeCounters.Flow(null, source.name(), table.route().target());
      routing.destinations.add(new Destination(table, counters.counter(flow)));
    }
    if (routing.destinations.isEmpty() && !routing.holdsBack) {
      routing.unmapped = counters.counter(new ChangeCounters.Flow(null, source.name(), null));
      tell(source, "No MAP takes " + source.name() + ", so its changes are not applied.");
    }
    return routing;
  }

  private void prefetchTables() {
    List<TrailRecord> chunk = currentChunk;
    currentChunk = List.of();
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
