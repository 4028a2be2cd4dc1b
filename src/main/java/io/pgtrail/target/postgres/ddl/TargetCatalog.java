package io.pgtrail.target.postgres.ddl;

import io.pgtrail.mapping.TableMap.Route;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.TableDescription;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** All that {@link DdlPlan} asks of the target database. */
interface TargetCatalog {
  Optional<TableDescription> table(TableName name) throws SQLException;

  /** Returns those of the names that are tables. */
  Set<TableName> existing(List<TableName> names) throws SQLException;

  /** Whether a relation of any kind, such as a view, has this name. */
  boolean hasRelation(TableName name) throws SQLException;

  /** Whether the target has an object of this kind and name. */
  boolean has(DbObject object) throws SQLException;

  /** Asks for less than {@link #table}, which reads all partitions of a partitioned table. */
  boolean isPlainTable(TableName name) throws SQLException;

  boolean hasRows(TableDescription table) throws SQLException;

  /** Whether the route's target also gets rows from another source table than this one. */
  boolean hasOtherSource(long oid, Route route) throws SQLException;

  /** Returns another Replicat that shares the command's tables and is past it, or null. */
  @Nullable String sharerAhead();

  /** Chooses a source table's routes as if the {@code promised} target tables existed. */
  List<Route> routes(TableDefinition source, Predicate<TableName> promised) throws SQLException;
}
