package io.pgtrail.schema;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Scripts;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.disk.Json;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads {@link DbObject}s from one database. It needs no right on the objects themselves. */
public final class Descriptions {
  private static final Map<String, String> SECTIONS =
      Scripts.sections(Descriptions.class, "describe.sql", "definitions.sql", "privileges.sql");

  /** The sections that others include by name. */
  private static final List<String> FRAGMENTS =
      List.of("privileges", "aggregate", "familyItems", "options", "indexColumns");

  private static final String BELONGING =
      """
      SELECT 'pg_class', indexrelid FROM pg_index WHERE indrelid = wanted_oid
      UNION ALL SELECT 'pg_constraint', oid FROM pg_constraint WHERE conrelid = wanted_oid
      UNION ALL SELECT 'pg_trigger', oid FROM pg_trigger WHERE tgrelid = wanted_oid AND NOT tgisinternal
      UNION ALL SELECT 'pg_rewrite', oid FROM pg_rewrite WHERE ev_class = wanted_oid AND rulename <> '_RETURN'
      UNION ALL SELECT 'pg_statistic_ext', oid FROM pg_statistic_ext WHERE stxrelid = wanted_oid
      UNION ALL SELECT 'pg_policy', oid FROM pg_policy WHERE polrelid = wanted_oid
      UNION ALL SELECT 'pg_class', objid FROM pg_depend JOIN pg_sequence ON seqrelid = objid
        WHERE refclassid = 'pg_class'::regclass AND refobjid = wanted_oid AND classid = refclassid AND deptype IN ('a', 'i')
      """;

  private static final String IN_SCHEMA =
      """
      SELECT classid::regclass::text, objid FROM pg_depend d
      WHERE refclassid = 'pg_namespace'::regclass AND refobjid = wanted_oid
        AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = d.classid AND objid = d.objid AND deptype = 'e')
      """;

  private static final String OF_SCHEMA = " = (SELECT oid FROM pg_namespace WHERE nspname = ?)";
  private static final String OF_TABLE =
      " = (SELECT oid FROM pg_class WHERE relnamespace" + OF_SCHEMA + " AND relname = ?)";

  private final Connection connection;

  public Descriptions(Connection connection) {
    this.connection = connection;
  }

  /** The catalogs whose objects can be described. */
  public static List<String> catalogs() {
    return SECTIONS.keySet().stream().filter(name -> name.startsWith("pg_")).toList();
  }

  /** A query for the description of the object {@code wanted_oid} of a catalog. */
  public static String query(String catalog) {
    String query =
        requireNonNull(SECTIONS.get("description"))
            .replace("@section", requireNonNull(SECTIONS.get(catalog)));
    for (String fragment : FRAGMENTS) {
      query = query.replace("@" + fragment, requireNonNull(SECTIONS.get(fragment)));
    }
    return query.replace("@catalog", catalog);
  }

  /** A query for the catalog and OID of what belongs to the table {@code wanted_oid}. */
  public static String belongingQuery() {
    return BELONGING;
  }

  /** A query for what is in the schema {@code wanted_oid}, except the members of extensions. */
  public static String inSchemaQuery() {
    return IN_SCHEMA;
  }

  private static DbObject decode(String json) {
    return Json.decode(
        json, DbObject.class, DbObject.VERSION, "The description of a database object");
  }

  /** Describes these objects, except those that are gone or of a kind without a description. */
  public List<DbObject> of(Collection<DbObject.Id> ids) throws SQLException {
    List<DbObject> objects = new ArrayList<>();
    for (String catalog : catalogs()) {
      long[] oids =
          ids.stream()
              .filter(id -> id.catalog().equals(catalog))
              .mapToLong(DbObject.Id::oid)
              .distinct()
              .toArray();
      // Each query describes at most 200 objects, because describing a relation locks it.
      for (int start = 0; start < oids.length; start += 200) {
        Sql.strings(
                connection,
                "SELECT (" + query(catalog) + ")::text FROM unnest(?::oid[]) wanted(wanted_oid)",
                (Object) Arrays.copyOfRange(oids, start, Math.min(oids.length, start + 200)))
            .stream()
            .filter(Objects::nonNull)
            .map(Descriptions::decode)
            .forEach(objects::add);
      }
    }
    return objects;
  }

  /** The indexes, constraints, triggers and sequences of these tables. */
  public List<DbObject> belongingTo(Collection<DbObject> tables) throws SQLException {
    return of(
        ids(
            "SELECT part.* FROM unnest(?::oid[]) wanted(wanted_oid), LATERAL ("
                + BELONGING
                + ") part",
            tables.stream().mapToLong(table -> table.id().oid()).toArray()));
  }

  /** Describes these schemas, and the default privileges that hold in them. */
  public List<DbObject> schemasAndDefaults(Collection<String> schemas) throws SQLException {
    return of(
        ids(
            """
            WITH named AS (SELECT oid FROM pg_namespace WHERE nspname = ANY (?))
            SELECT 'pg_namespace', oid FROM named
            UNION ALL SELECT 'pg_default_acl', oid FROM pg_default_acl WHERE defaclnamespace = 0 OR defaclnamespace IN (TABLE named)
            """,
            (Object) schemas.toArray(String[]::new)));
  }

  /** Describes the objects in these schemas, but not the parts of their tables. */
  public List<DbObject> inSchemas(Collection<String> schemas) throws SQLException {
    return of(
        ids(
            "SELECT part.* FROM (SELECT oid FROM pg_namespace WHERE nspname = ANY (?)) wanted(wanted_oid), LATERAL ("
                + IN_SCHEMA
                + ") part",
            (Object) schemas.toArray(String[]::new)));
  }

  /**
   * Returns the functions and types whose names stand in the body of this one, which the catalog
   * does not count as needed. A member of an extension, as its language may be, stands for that
   * extension, unless pg_catalog has the name too.
   */
  public List<DbObject.Id> mentionedBy(DbObject function) throws SQLException {
    String body = function.definition();
    return Sql.query(
        connection,
        """
        SELECT coalesce(extension.catalog, named.catalog), coalesce(extension.oid, named.oid) FROM (
          SELECT 'pg_proc', oid, EXISTS (SELECT FROM pg_proc WHERE proname = p.proname AND oid < 16384) FROM pg_proc p WHERE proname = ANY (?)
          UNION ALL SELECT part.* FROM unnest(?::text[]) word, LATERAL (
            SELECT 'pg_type', oid, false FROM pg_type WHERE typname = word::name
            UNION ALL SELECT 'pg_language', oid, false FROM pg_language WHERE lanname = word::name) part) named(catalog, oid, is_built_in)
        LEFT JOIN LATERAL (
          SELECT 'pg_extension', refobjid FROM pg_depend WHERE classid = named.catalog::regclass AND objid = named.oid AND deptype = 'e') extension(catalog, oid) ON true
        WHERE named.oid >= 16384 AND (extension.oid IS NULL OR NOT is_built_in)
        """,
        row -> new DbObject.Id(row.getString(1), row.getLong(2)),
        SqlText.calls(body).toArray(String[]::new),
        Stream.of(body, body.toLowerCase(Locale.ROOT))
            .flatMap(Pattern.compile("[^\\w$]+")::splitAsStream)
            .distinct()
            .toArray(String[]::new));
  }

  private List<DbObject.Id> ids(String sql, Object... parameters) throws SQLException {
    return Sql.query(
        connection, sql, row -> new DbObject.Id(row.getString(1), row.getLong(2)), parameters);
  }

  /** The object of this database that has the same name; null if there is none. */
  public DbObject.@Nullable Id find(DbObject like) throws SQLException {
    String schema = like.name().schema();
    String name = like.name().name();

    return switch (like.kind()) {
      case SCHEMA -> first("pg_namespace", "nspname = ?", name);
      case EXTENSION -> first("pg_extension", "extname = ?", name);
      case COLLATION ->
          first("pg_collation", "collname = ? AND collnamespace" + OF_SCHEMA, name, schema);
      case ENUM, RANGE, DOMAIN, COMPOSITE ->
          first("pg_type", "typname = ? AND typnamespace" + OF_SCHEMA, name, schema);
      case FUNCTION ->
          first(
              "pg_proc",
              "proname = ? AND oidvectortypes(proargtypes) = ? AND pronamespace" + OF_SCHEMA,
              name,
              like.require(Fact.ARGUMENTS),
              schema);
      case SEQUENCE, TABLE, VIEW, INDEX ->
          first("pg_class", "relname = ? AND relnamespace" + OF_SCHEMA, name, schema);
      case CONSTRAINT -> partOfTable("pg_constraint", "conname = ? AND conrelid", like);
      case TRIGGER -> partOfTable("pg_trigger", "tgname = ? AND tgrelid", like);
      case RULE -> partOfTable("pg_rewrite", "rulename = ? AND ev_class", like);
      case CAST -> among(like, ids("SELECT 'pg_cast', oid FROM pg_cast WHERE oid >= 16384"));
      case CONVERSION -> named(like, "con");
      case OPERATOR -> named(like, "opr");
      case OPERATOR_FAMILY -> named(like, "opf");
      case OPERATOR_CLASS -> named(like, "opc");
      case TEXT_SEARCH_PARSER -> named(like, "prs");
      case TEXT_SEARCH_TEMPLATE -> named(like, "tmpl");
      case TEXT_SEARCH_DICTIONARY -> named(like, "dict");
      case TEXT_SEARCH_CONFIGURATION -> named(like, "cfg");
      case STATISTICS -> named(like, "stx");
      case POLICY -> partOfTable("pg_policy", "polname = ? AND polrelid", like);
      case DEFAULT_PRIVILEGES ->
          first(
              "pg_default_acl",
              "defaclrole = to_regrole(quote_ident(?)) AND defaclobjtype::text = ? AND defaclnamespace = CASE ? WHEN '' THEN 0 ELSE (SELECT oid FROM pg_namespace WHERE nspname = ?) END",
              like.owner(),
              like.require(Fact.TYPE),
              schema,
              schema);
    };
  }

  /** Finds an object in a catalog whose columns begin with {@code prefix}. */
  private DbObject.@Nullable Id named(DbObject like, String prefix) throws SQLException {
    String query =
        "SELECT '%1$s', oid FROM %1$s WHERE %2$sname = ? AND %2$snamespace"
            .formatted(like.id().catalog(), prefix);
    return among(like, ids(query + OF_SCHEMA, like.name().name(), like.name().schema()));
  }

  private DbObject.@Nullable Id among(DbObject like, List<DbObject.Id> namesakes)
      throws SQLException {
    return of(namesakes).stream()
        .filter(
            other ->
                !other.differs(like, Fact.ARGUMENTS) && !other.differs(like, Fact.ACCESS_METHOD))
        .map(DbObject::id)
        .findFirst()
        .orElse(null);
  }

  /**
   * Whether the object has yet to be created here. A check that a table only inherits is not its
   * own.
   */
  public boolean lacks(DbObject object) throws SQLException {
    if (!object.isCheck() || object.is(Fact.INHERITED)) {
      return find(object) == null;
    }
    DbObject found = counterpart(object);
    return found == null
        ? find(object) == null
        : found.is(Fact.INHERITED) && found.lineage().size() == 1;
  }

  /**
   * Returns the casts that use these functions or types. Nothing records where a cast is needed.
   */
  public List<DbObject.Id> castsOf(Collection<DbObject> objects) throws SQLException {
    return ids(
        """
        SELECT 'pg_cast', oid FROM pg_cast c WHERE oid >= 16384 AND ARRAY[castfunc, castsource, casttarget] && ?::oid[]
          AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_cast'::regclass AND objid = c.oid AND deptype = 'e')
          AND NOT EXISTS (SELECT FROM pg_class WHERE reltype IN (castsource, casttarget) AND relkind <> 'c')
        """,
        (Object) objects.stream().mapToLong(object -> object.id().oid()).toArray());
  }

  private DbObject.@Nullable Id partOfTable(String catalog, String condition, DbObject like)
      throws SQLException {
    TableName table = like.requireTable();
    return first(catalog, condition + OF_TABLE, like.name().name(), table.schema(), table.name());
  }

  /** Describes the object that {@link #find} finds. */
  public @Nullable DbObject counterpart(DbObject like) throws SQLException {
    DbObject.Id id = find(like);
    return id == null ? null : of(List.of(id)).stream().findFirst().orElse(null);
  }

  public boolean hasSchema(String name) throws SQLException {
    return first("pg_namespace", "nspname = ?", name) != null;
  }

  private DbObject.@Nullable Id first(String catalog, String condition, Object... parameters)
      throws SQLException {
    return Sql.first(
            connection,
            "SELECT oid FROM " + catalog + " WHERE " + condition,
            row -> new DbObject.Id(catalog, row.getLong(1)),
            parameters)
        .orElse(null);
  }
}
