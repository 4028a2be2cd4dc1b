package io.pgtrail.target.postgres.ddl;

import io.pgtrail.mapping.TableMap.Route;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.Descriptions;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.state.RecordedSource;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Answers a plan's questions in the transaction of the apply session. */
record SessionCatalog(DdlApplier.Context context, Catalog catalog, @Nullable String sharerAhead)
    implements TargetCatalog {
  @Override
  public Optional<TableDescription> table(TableName name) throws SQLException {
    return catalog.table(name);
  }

  @Override
  public Set<TableName> existing(List<TableName> names) throws SQLException {
    return catalog.existing(names);
  }

  @Override
  public boolean hasRelation(TableName name) throws SQLException {
    return Sql.holds(
        context.session().connection(), "SELECT to_regclass(?) IS NOT NULL", name.sql());
  }

  @Override
  public boolean hasRows(TableDescription table) throws SQLException {
    return context.session().hasRows(table);
  }

  @Override
  public boolean hasOtherSource(long oid, Route route) throws SQLException {
    List<RecordedSource> own = List.of(RecordedSource.of((int) oid, route));
    return context.records().feedersOf(List.of(route.target())).other(route.target(), own) != null;
  }

  @Override
  public List<Route> routes(TableDefinition source, Predicate<TableName> promised)
      throws SQLException {
    return context.planner().routes(source, promised);
  }

  @Override
  public boolean has(DbObject object) throws SQLException {
    return new Descriptions(context.session().connection()).find(object) != null;
  }

  @Override
  public boolean isPlainTable(TableName name) throws SQLException {
    return Sql.holds(
        context.session().connection(),
        "SELECT relkind = 'r' FROM pg_class WHERE oid = to_regclass(?)",
        name.sql());
  }
}
