package io.pgtrail.extract;

import io.pgtrail.change.Column;
import io.pgtrail.change.ReplicaIdentity;
import io.pgtrail.change.TableDefinition;
import io.pgtrail.change.TableName;
import io.pgtrail.mapping.Selection;
import io.pgtrail.pgoutput.SourceMessage;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.Types;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Completes what the stream says of a table with the little that only the catalog knows. */
final class Definitions {
  private final Connection connection;
  private final Selection selection;
  private final KnownTables known;
  private final Types types;

  Definitions(Connection connection, Selection selection, KnownTables known) {
    this.connection = connection;
    this.selection = selection;
    this.known = known;
    this.types = new Types(connection);
  }

  /** Names and columns are the stream's own, as they were when the change was made. */
  TableDefinition of(SourceMessage.Relation relation) throws SQLException {
    List<Column> columns = new ArrayList<>();
    for (SourceMessage.Attribute attribute : relation.attributes()) {
      columns.add(
          new Column(
              attribute.name(),
              attribute.key(),
              types.resolve(attribute.typeOid(), attribute.typeModifier())));
    }
    Optional<SourceTable> current = SourceTable.byOid(connection, relation.oid());
    KnownTables.Entry remembered = known.find(relation.oid());
    List<TableName> ancestors =
        remembered != null && current.filter(table -> selection.takes(table.lineage())).isEmpty()
            ? remembered.ancestors()
            : current.map(SourceTable::ancestors).orElse(List.of());
    return new TableDefinition(
        relation.oid(), relation.name(), ancestors, relation.identity(), List.copyOf(columns));
  }

  /** A table that the stream has not described, without columns; null if it is long gone. */
  @Nullable TableDefinition nameOnly(int oid) {
    KnownTables.Entry table = known.find(oid);
    return table == null
        ? null
        : new TableDefinition(
            oid, table.name(), table.ancestors(), ReplicaIdentity.NOTHING, List.of());
  }

  /** The partitioned tables that have no partitions but these. */
  List<TableName> wholeAncestors(List<TableDefinition> truncated) throws SQLException {
    long[] oids = truncated.stream().mapToLong(table -> Sql.oidParameter(table.oid())).toArray();
    List<TableName> whole = new ArrayList<>();
    for (TableName ancestor :
        truncated.stream().flatMap(table -> table.ancestors().stream()).distinct().toList()) {
      if (Sql.holds(
          connection,
          """
          SELECT NOT EXISTS (SELECT FROM pg_partition_tree(c.oid) WHERE isleaf AND relid::oid::int8 <> ALL (?))
          FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = ? AND relname = ?
          """,
          oids,
          ancestor.schema(),
          ancestor.name())) {
        whole.add(ancestor);
      }
    }
    return whole;
  }
}
