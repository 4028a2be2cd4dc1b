package io.pgtrail.schema;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.model.ColumnType;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.Types;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.BiConsumer;

/** Reads {@link TableDescription}s from one database. It needs no right on the tables. */
public final class Catalog {
  /** OFFSET 0 makes each name one lookup, also in a plan that was made for a smaller catalog. */
  private static final String NAMED =
      """
      FROM unnest(?::text[], ?::text[]) wanted(schema, name) JOIN pg_namespace n ON nspname = schema,
        LATERAL (SELECT * FROM pg_class WHERE relnamespace = n.oid AND relname = name AND relkind IN ('r', 'p') OFFSET 0) c
      """;

  private static final String TABLES =
      """
      SELECT c.oid, nspname, relname, relkind = 'p' AS partitioned, pg_has_role(relowner, 'USAGE') AS owned,
        ARRAY(SELECT relid::oid::text FROM pg_partition_ancestors(c.oid) WHERE relid <> c.oid) AS ancestors,
        (SELECT max((SELECT coalesce(sum(indisunique::int + indisexclusion::int), 0) FROM pg_index WHERE indrelid = member))
          FROM (SELECT c.oid UNION SELECT relid FROM pg_partition_tree(c.oid)) tree(member)) AS unique_indexes,
        relpersistence = 'u' OR EXISTS (SELECT FROM pg_partition_tree(c.oid) WHERE (SELECT relpersistence FROM pg_class WHERE oid = relid) = 'u') AS unlogged,
        ARRAY(
          WITH tree(member) AS (SELECT c.oid UNION SELECT relid FROM pg_partition_tree(c.oid))
          SELECT tgenabled::text FROM pg_trigger JOIN tree ON tgrelid = member WHERE tgfoid <> 'unique_key_recheck'::regproc
          UNION SELECT ev_enabled::text FROM pg_rewrite JOIN tree ON ev_class = member) AS firing
      """
          + NAMED;

  private static final String SIGNATURE =
      "hashtext(concat_ws(' ', attrelid, attname, atttypid, atttypmod))";

  /**
   * Gives 1 if the columns of some tables have the names and types that they were described with,
   * and else 0.
   */
  public static final String ARE_UNALTERED =
      "SELECT (coalesce(sum("
          + SIGNATURE
          + "), 0) = ?::text::int8)::int FROM pg_attribute WHERE attrelid = ANY (?::text::oid[]) AND attnum > 0 AND NOT attisdropped";

  private static final String COLUMNS =
      """
      SELECT attrelid AS of_table, attname, atttypid, atttypmod, attnotnull, atthasdef OR attidentity <> '' AS has_default,
        attgenerated <> '' AS generated, attidentity = 'a' AS always_identity, %s AS signature
      FROM pg_attribute WHERE attrelid = ANY (?::text[]::oid[]) AND attnum > 0 AND NOT attisdropped ORDER BY attnum
      """
          .formatted(SIGNATURE);

  private static final String INDEXES =
      """
      SELECT indrelid AS of_table, array_agg(attname::text ORDER BY place) AS columns, array_agg(equality ORDER BY place) AS equalities,
        indisunique AND indimmediate AND count(*) = indnkeyatts AND bool_and(attnotnull) AS is_key
      FROM unnest(?::text[]::oid[]) relation,
        LATERAL (SELECT * FROM pg_index WHERE indrelid = relation AND indisvalid AND indpred IS NULL OFFSET 0) i,
        LATERAL (SELECT place, attname, attnotnull FROM generate_series(0, indnkeyatts - 1) place,
          LATERAL (SELECT * FROM pg_attribute WHERE attrelid = indrelid AND attnum = indkey[place] OFFSET 0) a OFFSET 0) key,
        LATERAL (SELECT opcfamily, opcintype, amname FROM pg_opclass class JOIN pg_am am ON am.oid = opcmethod
          WHERE class.oid = indclass[place] AND (amname = 'btree' OR amname = 'gist' AND indisunique) OFFSET 0) class,
        LATERAL (SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) FROM pg_amop JOIN pg_operator operator ON operator.oid = amopopr
          WHERE amopfamily = opcfamily AND amoplefttype = opcintype AND amoprighttype = opcintype
            AND CASE amname WHEN 'btree' THEN amopstrategy = 3 ELSE oprname = '=' END OFFSET 0) operator(equality)
      GROUP BY indrelid, indexrelid, indisprimary, indisunique, indimmediate, indnkeyatts
      ORDER BY indisprimary DESC, indisunique DESC, indnkeyatts, indexrelid
      """;

  private static final String MISSING_RIGHTS =
      """
      WITH subject AS (
        SELECT c.* FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = ? AND relname = ?)
      SELECT format('GRANT USAGE ON SCHEMA %s TO %I;', used::regnamespace, current_user)
      FROM (SELECT relnamespace FROM subject UNION SELECT typnamespace FROM subject s
        JOIN pg_attribute ON attrelid = s.oid JOIN pg_type t ON t.oid = atttypid) schemas(used)
      WHERE NOT has_schema_privilege(used, 'USAGE')
      UNION ALL
      SELECT format('GRANT %s ON %s TO %I;', string_agg(privilege, ', '), oid::regclass, current_user)
      FROM subject, unnest(?::text[]) privilege WHERE NOT has_table_privilege(oid, privilege) GROUP BY oid
      UNION ALL
      SELECT format('GRANT USAGE ON SEQUENCE %s TO %I;', q.oid::regclass, current_user)
      FROM subject s JOIN pg_attrdef d ON adrelid = s.oid
      JOIN pg_attribute ON attrelid = s.oid AND attnum = adnum AND attname::text <> ALL (?::text[])
      JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid JOIN pg_class q ON q.oid = refobjid
      WHERE CASE WHEN q.relkind = 'S' THEN NOT has_sequence_privilege(q.oid, 'USAGE') END
      UNION ALL
      SELECT format('ALTER ROLE %I BYPASSRLS;', current_user) FROM subject WHERE row_security_active(oid)
      """;

  private final Connection connection;
  private final Types types;

  public Catalog(Connection connection) {
    this.connection = connection;
    this.types = new Types(connection);
  }

  /** Empty unless it is an ordinary or a partitioned table. */
  public Optional<TableDescription> table(TableName name) throws SQLException {
    return Optional.ofNullable(tables(List.of(name)).get(name));
  }

  /** Those of these names that are tables, in three queries however many they are. */
  public Map<TableName, TableDescription> tables(List<TableName> names) throws SQLException {
    Map<Integer, TableDescription> byOid = new HashMap<>();
    Sql.query(connection, TABLES, Catalog::bareTable, schemas(names), bareNames(names))
        .forEach(table -> byOid.put(table.oid(), table));
    if (byOid.isEmpty()) {
      return Map.of();
    }
    fill(
        byOid,
        COLUMNS,
        this::column,
        (table, column) -> table.columns().put(column.name(), column));
    fill(byOid, INDEXES, Catalog::index, (table, index) -> table.indexes().add(index));
    return byOid.values().stream().collect(toMap(TableDescription::name, table -> table));
  }

  public static boolean areUnaltered(Connection connection, Collection<TableDescription> tables)
      throws SQLException {
    return Sql.holds(connection, ARE_UNALTERED, signaturesOf(tables));
  }

  /** Returns the values for {@link #ARE_UNALTERED}. */
  public static Object[] signaturesOf(Collection<TableDescription> tables) {
    long sum = 0;
    StringJoiner oids = new StringJoiner(",", "{", "}");
    for (TableDescription table : tables) {
      sum += table.signature();
      oids.add(Integer.toUnsignedString(table.oid()));
    }
    return new Object[] {Long.toString(sum), oids.toString()};
  }

  /** These names, and those of all partitions below them. */
  public Set<TableName> withPartitions(List<TableName> names) throws SQLException {
    Set<TableName> all = new HashSet<>(names);
    all.addAll(
        Sql.query(
            connection,
            "SELECT pn.nspname, part.relname FROM (SELECT c.oid "
                + NAMED
                + ") named, pg_partition_tree(named.oid)"
                + " JOIN pg_class part ON part.oid = relid JOIN pg_namespace pn ON pn.oid = part.relnamespace",
            row -> name(row, 1),
            schemas(names),
            bareNames(names)));
    return all;
  }

  /** Those of these names that are tables. */
  public Set<TableName> existing(List<TableName> names) throws SQLException {
    String sql = "SELECT nspname, relname " + NAMED;
    return Set.copyOf(
        Sql.query(connection, sql, row -> name(row, 1), schemas(names), bareNames(names)));
  }

  /** Maps each partition among these tables to its highest ancestor among them. */
  public Map<TableName, TableName> highestAncestors(List<TableName> names) throws SQLException {
    return Sql.map(
        connection,
        """
      WITH named AS MATERIALIZED (
        SELECT c.oid, schema, name, relispartition FROM unnest(?::text[], ?::text[]) wanted(schema, name)
        JOIN pg_namespace n ON nspname = schema JOIN pg_class c ON relnamespace = n.oid AND relname = name)
      SELECT part.schema, part.name, above.schema, above.name
      FROM named part, pg_partition_ancestors(part.oid) WITH ORDINALITY up(relid, level), named above
      WHERE part.relispartition AND above.oid = relid AND level > 1 ORDER BY level
      """,
        row -> name(row, 1),
        row -> name(row, 3),
        schemas(names),
        bareNames(names));
  }

  /** Suggests tables for a misspelt name: those of the same name, or in the same schema. */
  public List<String> tablesLike(TableName name) throws SQLException {
    return Sql.strings(
        connection,
        "SELECT c.oid::regclass FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p') AND (nspname = ? OR relname = ?)",
        name.schema(),
        name.name());
  }

  /**
   * The statements that would give this role what it lacks to use a table.
   *
   * @param supplied the columns that it gives values for, whose defaults it does not need
   */
  public List<String> missingGrants(TableName table, List<String> privileges, List<String> supplied)
      throws SQLException {
    return Sql.strings(
        connection,
        MISSING_RIGHTS,
        table.schema(),
        table.name(),
        privileges.toArray(String[]::new),
        supplied.toArray(String[]::new));
  }

  private static TableName name(ResultSet row, int column) throws SQLException {
    return new TableName(row.getString(column), row.getString(column + 1));
  }

  private static String[] schemas(List<TableName> names) {
    return names.stream().map(TableName::schema).toArray(String[]::new);
  }

  private static String[] bareNames(List<TableName> names) {
    return names.stream().map(TableName::name).toArray(String[]::new);
  }

  /** Reads a table without its columns and indexes, which {@link #fill} adds. */
  private static TableDescription bareTable(ResultSet row) throws SQLException {
    List<String> firing = Sql.textArray(row, "firing");
    return new TableDescription(
        Sql.oid(row, "oid"),
        new TableName(row.getString("nspname"), row.getString("relname")),
        row.getBoolean("partitioned"),
        Sql.textArray(row, "ancestors").stream().map(Integer::parseUnsignedInt).collect(toSet()),
        row.getBoolean("owned"),
        new LinkedHashMap<>(),
        new ArrayList<>(),
        row.getInt("unique_indexes"),
        firing.contains("A") || firing.contains("R"),
        firing.stream().anyMatch(state -> !state.equals("D")),
        row.getBoolean("unlogged"));
  }

  private <T> void fill(
      Map<Integer, TableDescription> tables,
      String sql,
      Sql.RowReader<T> reader,
      BiConsumer<TableDescription, T> add)
      throws SQLException {
    Object oids = tables.keySet().stream().map(Integer::toUnsignedString).toArray(String[]::new);
    Sql.query(connection, sql, row -> Map.entry(Sql.oid(row, "of_table"), reader.read(row)), oids)
        .forEach(part -> add.accept(requireNonNull(tables.get(part.getKey())), part.getValue()));
  }

  private TableDescription.ColumnDescription column(ResultSet row) throws SQLException {
    int declared = Sql.oid(row, "atttypid");
    ColumnType type = types.resolve(declared, row.getInt("atttypmod"));
    return new TableDescription.ColumnDescription(
        row.getString("attname"),
        type,
        types.withModifier(type),
        type.oid() != declared,
        row.getBoolean("attnotnull"),
        row.getBoolean("has_default"),
        row.getBoolean("generated"),
        row.getBoolean("always_identity"),
        row.getLong("signature"));
  }

  private static TableDescription.Index index(ResultSet row) throws SQLException {
    List<String> columns = Sql.textArray(row, "columns");
    List<String> operators = Sql.textArray(row, "equalities");
    Map<String, String> equalities = new LinkedHashMap<>();
    for (int i = 0; i < columns.size(); i++) {
      equalities.put(columns.get(i), operators.get(i));
    }
    return new TableDescription.Index(equalities, row.getBoolean("is_key"));
  }
}
