package io.pgtrail.extract;

import static java.util.Objects.requireNonNull;

import io.pgtrail.extract.pgoutput.Peeked;
import io.pgtrail.extract.pgoutput.SlotCreation;
import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.extract.publication.NamedPublications;
import io.pgtrail.model.Code;
import io.pgtrail.model.Column;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Listing;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.ColumnFacts;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.postgres.Types;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads what waits in a slot from a temporary copy of it, so that the slot neither moves nor is
 * kept from its reader.
 */
public final class Peek {
  /** Takes an event, and says whether more are wanted. */
  @FunctionalInterface
  public interface Viewer {
    boolean take(Event event) throws IOException;
  }

  private final Connection catalog;
  private final Types types;
  private final Map<Integer, TableDefinition> relations = new HashMap<>();

  private Peek(Connection catalog) {
    this.catalog = catalog;
    this.types = new Types(catalog);
  }

  /**
   * Shows the slot's changes through an Extract's {@code own} publications and the {@code named}
   * ones. If both lists are empty, it uses all of the database's publications.
   */
  public static void run(
      Endpoint endpoint, String slot, List<String> own, List<String> named, Viewer viewer)
      throws IOException {
    try (Connection catalog = Connections.open(endpoint, "peek");
        Connection reader = Connections.open(Connections.reached(catalog, endpoint), "peek")) {
      requireSlot(catalog, endpoint, slot);
      List<String> publications =
          Stream.concat(own.stream(), NamedPublications.resolve(catalog, endpoint, named).stream())
              .toList();
      if (publications.isEmpty()) {
        publications = Sql.strings(catalog, "SELECT pubname FROM pg_publication");
      }
      if (publications.isEmpty()) {
        throw new Fault(
            Code.PUBLICATION_MISSING,
            "Database %s has no publication, and pgoutput shows only what one had when it was changed."
                .formatted(endpoint.database()),
            "Create one, for the changes from then on.");
      }
      String copy = "pgtrail_peek_" + UUID.randomUUID().toString().substring(0, 8);
      Connections.endWithClient(reader);
      Sql.strings(
          reader, "SELECT pg_copy_logical_replication_slot(?, ?, true, 'pgoutput')", slot, copy);
      try {
        new Peek(catalog)
            .show(new Peeked(reader, copy, Slot.walEnd(catalog), publications), viewer);
      } finally {
        Connections.discard(reader);
      }
    } catch (SQLException e) {
      if (SqlFaults.is(e, SqlFaults.UNDEFINED_OBJECT)) {
        throw new Fault(
            Code.PUBLICATION_MISSING,
            "The changes in " + slot + " cannot be decoded: " + SqlFaults.message(e) + ".",
            "Name publications that are older than those changes, by --publication.",
            e);
      }
      throw SqlFaults.is(e, SqlFaults.CONFIGURATION_LIMIT)
          ? SlotCreation.noFreeSlot(endpoint)
          : SqlFaults.of(e, endpoint, "peek at the slot " + slot);
    }
  }

  private static void requireSlot(Connection catalog, Endpoint endpoint, String slot)
      throws SQLException {
    List<String> slots =
        Sql.strings(
            catalog,
            "SELECT slot_name FROM pg_replication_slots WHERE database = current_database() AND NOT temporary ORDER BY 1");
    if (!slots.contains(slot)) {
      throw new Fault(
          Code.SLOT_LOST,
          "Database %s on %s has no logical slot %s."
              .formatted(endpoint.database(), endpoint.hosts(), slot),
          slots.isEmpty()
              ? "It has none: check the address."
              : "It has " + Listing.of(slots) + ".");
    }
  }

  private void show(Peeked peeked, Viewer viewer) throws SQLException, IOException {
    for (SourceMessage message = peeked.next(); message != null; message = peeked.next()) {
      Event event = event(message);
      if (event != null && !viewer.take(event)) {
        return;
      }
    }
  }

  private @Nullable Event event(SourceMessage message) throws SQLException {
    if (message instanceof SourceMessage.Begin begin) {
      return new Event.Begin(begin.xid(), begin.commitLsn(), begin.commitTime(), "");
    }
    if (message instanceof SourceMessage.Change change) {
      return new RowChange(
          change.kind(), table(change.relation()), change.before(), change.after());
    }
    if (message instanceof SourceMessage.Truncate truncate) {
      return new Event.Truncate(
          truncate.relations().stream().map(this::table).toList(),
          List.of(),
          truncate.restartIdentity());
    }
    if (message instanceof SourceMessage.Relation relation) {
      int oid = relation.oid();
      ColumnFacts facts = ColumnFacts.of(catalog, List.of(oid)).getOrDefault(oid, ColumnFacts.NONE);
      List<TableName> ancestors =
          SourceTable.byOid(catalog, oid).map(SourceTable::ancestors).orElse(List.of());
      List<Column> columns = Definitions.columns(relation, facts, types);
      relations.put(
          oid, new TableDefinition(oid, relation.name(), ancestors, relation.identity(), columns));
    }
    return message instanceof SourceMessage.Commit commit
        ? new Event.Commit(commit.endLsn())
        : null;
  }

  private TableDefinition table(int oid) {
    return requireNonNull(relations.get(oid));
  }
}
