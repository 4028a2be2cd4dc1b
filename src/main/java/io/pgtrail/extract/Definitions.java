package io.pgtrail.extract;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.extract.ddl.KnownObjects;
import io.pgtrail.extract.pgoutput.PgOutputDecoder;
import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.extract.publication.NamedPublications;
import io.pgtrail.mapping.Fidelity;
import io.pgtrail.mapping.Selection;
import io.pgtrail.model.Column;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.ColumnFacts;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.Types;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.Published;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Completes what the stream says of a table with the little that only the catalog knows. */
public final class Definitions {
  private final Connection connection;
  private final Selection selection;
  private final KnownTables known;
  private final Types types;
  private final CurrentTables catalog;
  private final Set<Integer> seen = new HashSet<>();

  private final Map<Integer, SourceMessage.Relation> sent = new HashMap<>();
  private final Map<Integer, TableDefinition> current = new HashMap<>();
  private final KnownObjects objects;

  private final boolean seesRenames;
  private final List<String> publications;
  private final List<String> decoded;
  private Lsn commit = Lsn.ZERO;

  /**
   * @param seesRenames whether DDL is captured
   * @param publications those that publication_names names
   * @param decoded all publications that the stream is of
   */
  Definitions(
      Connection connection,
      Selection selection,
      KnownTables known,
      KnownObjects objects,
      boolean seesRenames,
      List<String> publications,
      List<String> decoded) {
    this.objects = objects;
    this.decoded = decoded;
    this.publications = publications;
    this.seesRenames = seesRenames;
    this.connection = connection;
    this.selection = selection;
    this.known = known;
    this.types = new Types(connection);
    this.catalog = new CurrentTables(connection);
  }

  /** Sets the transaction that the following lookups are for. */
  void begin(Lsn commitLsn) {
    commit = commitLsn;
  }

  public Lsn commit() {
    return commit;
  }

  /**
   * Returns a relation's definition. Its name and columns come from the stream, since the catalog
   * may have changed after the rows were written.
   */
  public TableDefinition of(SourceMessage.Relation relation) throws SQLException {
    int oid = relation.oid();
    Optional<SourceTable> now = catalog.find(oid, commit);
    List<Column> columns = columns(relation, catalog.facts(oid, commit), types);
    KnownTables.KnownTable remembered = known.find(oid);
    List<TableName> ancestors =
        remembered != null && now.filter(table -> selection.takes(table.lineage())).isEmpty()
            ? remembered.ancestors()
            : now.map(SourceTable::ancestors).orElse(List.of());
    seen.add(oid);
    DbObject described =
        seesRenames ? objects.get(DbObject.Id.ofRelation(Sql.oidParameter(oid))) : null;
    ancestors = described == null ? ancestors : described.lineage().stream().skip(1).toList();
    // A table may have been renamed, and TABLE edited to match, while these changes waited in the
    // slot. Under their old name they would be dropped.
    TableName name =
        !seesRenames
                && remembered != null
                && relation.name().equals(remembered.formerName())
                && !selection.takes(
                    Stream.concat(Stream.of(relation.name()), ancestors.stream()).toList())
            ? remembered.name()
            : nameAtCommit(relation.name(), described);
    Published published =
        requireNonNull(Published.of(connection, publications, List.of(oid)).get(oid));
    return new TableDefinition(
        oid, name, ancestors, relation.identity(), columns, published.digest());
  }

  /**
   * The rename of a schema does not wait for the writers of its tables, whose rows then commit
   * under the old name.
   */
  private TableName nameAtCommit(TableName written, @Nullable DbObject table) {
    String schema = table == null ? written.schema() : table.name().schema();
    return !schema.equals(written.schema()) && objects.wasSchemaCalled(schema, written.schema())
        ? new TableName(schema, written.name())
        : written;
  }

  static List<Column> columns(SourceMessage.Relation relation, ColumnFacts facts, Types types)
      throws SQLException {
    List<Column> columns = new ArrayList<>();
    for (SourceMessage.Attribute attribute : relation.attributes()) {
      columns.add(
          facts.complete(
              attribute.name(),
              attribute.key(),
              attribute.typeOid(),
              attribute.typeModifier(),
              types));
    }
    return List.copyOf(columns);
  }

  /** Returns what the publications leave out of each table that a command has changed. */
  public List<DdlCommand.Departures> departures(DdlCommand command) throws SQLException {
    Set<Integer> oids =
        command.changes().stream()
            .map(change -> (int) change.relation())
            .filter(oid -> oid != 0)
            .collect(toSet());
    return Published.of(connection, publications, oids).entrySet().stream()
        .map(
            table ->
                new DdlCommand.Departures(
                    Sql.oidParameter(table.getKey()), Fidelity.of(table.getValue()).names()))
        .toList();
  }

  /**
   * An unchanged definition keeps its object, so that each row's lookup compares references and not
   * columns.
   */
  void learn(SourceMessage.Relation relation) throws SQLException {
    sent.put(relation.oid(), relation);
    current.merge(relation.oid(), of(relation), (old, now) -> old.equals(now) ? old : now);
  }

  /** Returns the definition for a change of the relation with this OID. */
  TableDefinition of(int oid) throws SQLException {
    TableDefinition table = current.get(oid);
    if (table == null) {
      SourceMessage.Relation relation = sent.get(oid);
      if (relation == null) {
        throw PgOutputDecoder.unreadable(
            'R', "it is missing for the table with OID " + Integer.toUnsignedString(oid));
      }
      table = of(relation);
      current.put(oid, table);
    }
    return table;
  }

  /**
   * The source does not describe a table again when only its schema or its parent has been renamed.
   */
  public void follow(DdlCommand command) {
    for (DdlCommand.Change change : command.changes()) {
      int oid = (int) change.relation();
      if (change.object().is(DbObject.Kind.SCHEMA)
          || (change.renames() && change.object().is(Fact.PARTITION_KEY))) {
        current.clear();
      } else if (change.object().is(DbObject.Kind.TABLE) && change.after() == null) {
        current.remove(oid);
        sent.remove(oid);
        seen.remove(oid);
        catalog.forget(oid);
      } else if (change.object().is(DbObject.Kind.TABLE)) {
        current.remove(oid);
      }
    }
  }

  /** Returns those of these tables that the stream's publications have now. */
  public Set<Long> published(List<Long> oids) throws SQLException {
    return oids.isEmpty()
        ? Set.of()
        : NamedPublications.members(connection, decoded).keySet().stream()
            .map(Sql::oidParameter)
            .filter(Set.copyOf(oids)::contains)
            .collect(toSet());
  }

  /**
   * Returns a definition without columns, for a table that the stream has not described. It is null
   * if the table is no longer known.
   */
  public @Nullable TableDefinition nameOnly(int oid) {
    KnownTables.KnownTable table = known.find(oid);
    return table == null
        ? null
        : new TableDefinition(
            oid, table.name(), table.ancestors(), ReplicaIdentity.NOTHING, List.of());
  }

  /**
   * Returns the partitioned tables whose captured partitions, as of the commit, were all truncated.
   */
  List<TableName> wholeAncestors(List<TableDefinition> truncated) throws SQLException {
    Set<Integer> oids = truncated.stream().map(TableDefinition::oid).collect(toSet());
    Set<TableName> whole = new LinkedHashSet<>();
    truncated.forEach(table -> whole.addAll(table.ancestors()));
    for (KnownTables.KnownTable other : known.all()) {
      if (!oids.contains(other.oid())
          && !Collections.disjoint(other.ancestors(), whole)
          && mayHaveKeptRows(other)) {
        other.ancestors().forEach(whole::remove);
      }
    }
    return List.copyOf(whole);
  }

  /**
   * A partition that has since been dropped has lost its rows too, but one that was detached has
   * kept them.
   */
  private boolean mayHaveKeptRows(KnownTables.KnownTable partition) throws SQLException {
    Lsn goneAt = partition.goneAt();
    return (!partition.since().isAfter(commit) || seen.contains(partition.oid()))
        && (goneAt == null || goneAt.isAfter(commit))
        && Sql.holds(
            connection,
            "SELECT true FROM pg_class WHERE oid = ?::oid",
            Sql.oidParameter(partition.oid()));
  }

  /** Returns the OID of a type's array type, or 0 if the type is gone. */
  public long arrayTypeOf(long type) throws SQLException {
    return Sql.first(
            connection,
            "SELECT typarray FROM pg_type WHERE oid = ?::oid",
            row -> row.getLong(1),
            type)
        .orElse(0L);
  }
}
