package io.pgtrail.target.state;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where a Replicat's first load has put it: the load took structure and rows from one snapshot, so
 * nothing that committed before that is applied to what the load covers.
 *
 * @param tables the load's TABLE; null if it took the whole mapping
 */
public record Baseline(Lsn snapshot, @Nullable TablePattern tables) {
  public record Stored(int version, Lsn snapshot, @Nullable String tables) {
    public Baseline read() {
      return new Baseline(
          snapshot, tables == null ? null : Words.whole(tables, Words::tablePattern));
    }
  }

  public Stored stored() {
    return new Stored(StoredTable.VERSION, snapshot, tables == null ? null : tables.toString());
  }

  /** For a table with these names, on the source and on the target. */
  public boolean covers(Stream<TableName> names) {
    return tables == null || names.anyMatch(tables::matches);
  }

  /** Whether the load has brought the result of this change, which committed at {@code commit}. */
  public boolean covers(DdlCommand.Change change, Lsn commit, TableMap map) {
    return commit.isBefore(snapshot) && change.both().anyMatch(object -> covers(object, map));
  }

  public boolean covers(DbObject object, TableMap map) {
    if (tables == null) {
      return true;
    }
    if (object.lineage().isEmpty()) {
      String schema = object.name().schema();
      return tables.schema().matches(schema)
          || tables.schema().matches(requireNonNullElse(map.schemaOf(schema), schema));
    }
    Stream<TableName> targets =
        map.possibleRoutes(TableDefinition.named(0, object.lineage())).map(TableMap.Route::target);
    return covers(Stream.concat(object.lineage().stream(), targets));
  }
}
