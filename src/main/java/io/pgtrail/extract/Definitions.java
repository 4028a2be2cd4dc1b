package io.pgtrail.extract;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.extract.pgoutput.SourceMessage;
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

  /**
   * Each partition's ancestors according to the DDL in the stream. The catalog may have changed
   * since.
   */
  private final Map<Integer, List<TableName>> describedAncestors = new HashMap<>();

  private final boolean seesRenames;
  private final List<String> publications;
  private Lsn commit = Lsn.ZERO;

  /**
   * @param seesRenames whether DDL is captured
   * @param publications those that publication_names names
   */
  Definitions(
      Connection connection,
      Selection selection,
      KnownTables known,
      boolean seesRenames,
      List<String> publications) {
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
    Optional<SourceTable> current = catalog.find(oid, commit);
    List<Column> columns = columns(relation, catalog.facts(oid, commit), types);
    KnownTables.KnownTable remembered = known.find(oid);
    List<TableName> ancestors =
        remembered != null && current.filter(table -> selection.takes(table.lineage())).isEmpty()
            ? remembered.ancestors()
            : current.map(SourceTable::ancestors).orElse(List.of());
    seen.add(oid);
    ancestors = describedAncestors.getOrDefault(oid, ancestors);
    // A table may have been renamed, and TABLE edited to match, while these changes waited in the
    // slot. Under their old name they would be dropped.
    TableName name =
        !seesRenames
                && remembered != null
                && relation.name().equals(remembered.formerName())
                && !selection.takes(
                    Stream.concat(Stream.of(relation.name()), ancestors.stream()).toList())
            ? remembered.name()
            : relation.name();
    Published published =
        requireNonNull(Published.of(connection, publications, List.of(oid)).get(oid));
    return new TableDefinition(
        oid, name, ancestors, relation.identity(), columns, published.digest());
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

  public void learn(DbObject table) {
    describedAncestors.put((int) table.id().oid(), table.lineage().stream().skip(1).toList());
  }

  /**
   * Returns a definition without columns, for a table that the stream has not described. It is null
   * if the table is no longer known.
   */
  @Nullable TableDefinition nameOnly(int oid) {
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
}
