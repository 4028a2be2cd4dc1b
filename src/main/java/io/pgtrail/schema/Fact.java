package io.pgtrail.schema;

import java.util.stream.Stream;

/**
 * What {@code describe.sql} tells of an object or a member. Trails store the keys, so none may
 * change. A fact that ends in ID shows whether something was altered, which its text cannot: the
 * text also changes when an object that it names is renamed.
 */
public enum Fact {
  /** The access method of an operator class or family, or of a table if that is not heap. */
  ACCESS_METHOD("accessMethod"),
  /** The privileges on an object or column, as the items of its ACL. */
  ACL("acl"),
  /** The argument types of a function or operator, or the types of a cast. */
  ARGUMENTS("arguments"),
  /** The FOR VALUES clause of a partition, or DEFAULT. */
  BOUND("bound"),
  /** Present if the table is clustered on this index, or on the index of this constraint. */
  CLUSTERED("clustered"),
  /** The collation of a column or domain, if it is not that of its type. */
  COLLATION("collation"),
  /** The name of the column that owns a sequence. */
  COLUMN("column"),
  /** The table OID and number of the column that owns a sequence. */
  COLUMN_ID("columnId"),
  /** The command that a policy applies to, or ALL. */
  COMMAND("command"),
  /** The text of COMMENT ON. */
  COMMENT("comment"),
  /** The compression method of a column, if it has one of its own. */
  COMPRESSION("compression"),
  /** The default of a column or domain, or the expression of a generated column. */
  DEFAULT("default"),
  /** The OID of a column's default, or a hash of a domain's. */
  DEFAULT_ID("defaultId"),
  /** The DEFERRABLE clause of a constraint. */
  DEFERRAL("deferral"),
  /** The SQL that defines the object, as the server writes it. */
  DEFINITION("definition"),
  /** A digest of the definition of a view, trigger or rule. */
  DEFINITION_ID("definitionId"),
  /** DISABLE, ENABLE ALWAYS or ENABLE REPLICA; absent for an ordinary trigger or rule. */
  ENABLED("enabled"),
  /** Present if the row security of a table applies to its owner too. */
  FORCE_ROW_SECURITY("forceRowSecurity"),
  /** STORED or VIRTUAL, for a generated column. */
  GENERATED("generated"),
  /** Present if other tables inherit from a table that is not partitioned. */
  HAS_CHILDREN("hasChildren"),
  /** Present if the sequence of an identity column has another type than the column. */
  HAS_OWN_TYPE("hasOwnType"),
  /** ALWAYS or BY DEFAULT, for the sequence of an identity column. */
  IDENTITY("identity"),
  /** The comment on the index behind a constraint. */
  INDEX_COMMENT("indexComment"),
  /** The OID of the index behind a primary key, unique or exclusion constraint. */
  INDEX_ID("indexId"),
  /** Present if a column, constraint or trigger comes from a parent table. */
  INHERITED("inherited"),
  /** Present if an index is not valid. */
  INVALID("invalid"),
  /** Present if a table declares a column itself, whether or not it also inherits it. */
  LOCAL("local"),
  /** Present if a view is materialized. */
  MATERIALIZED("materialized"),
  /** Present if a table declares a constraint itself, and also inherits it. */
  MERGED("merged"),
  /** The value of a column in the rows that are older than the column (attmissingval). */
  MISSING("missing"),
  /** Present if a column or domain is NOT NULL, and that is not NOT VALID. */
  NOT_NULL("notNull"),
  /** The comment on the NOT NULL constraint of a column or domain. */
  NOT_NULL_COMMENT("notNullComment"),
  /** Present if a column's NOT NULL constraint only comes from a parent table. */
  NOT_NULL_INHERITED("notNullInherited"),
  /** The name of a domain's NOT NULL constraint, and from PostgreSQL 18 on of a column's. */
  NOT_NULL_NAME("notNullName"),
  /** Present if a column's NOT NULL constraint is NO INHERIT. */
  NOT_NULL_NO_INHERIT("notNullNoInherit"),
  /** The composite type of a typed table. */
  OF_TYPE("ofType"),
  /** The OID of the composite type of a typed table. */
  OF_TYPE_ID("ofTypeId"),
  /** The storage parameters of a relation, or the options of a sequence or column. */
  OPTIONS("options"),
  /** The owner that the object is to have on a target; absent without DDLOPTIONS PRIVILEGES. */
  OWNER("owner"),
  /** How many parents a column is inherited from, if that is more than one. */
  PARENT_COUNT("parentCount"),
  /** The OID of the partitioned table's index or constraint that this one is attached to. */
  PARENT_ID("parentId"),
  /** What follows PARTITION BY. */
  PARTITION_KEY("partitionKey"),
  /** The statement that removes a member, whose definition is the statement that adds it. */
  REMOVAL("removal"),
  /** FULL, NOTHING or USING INDEX, of a table; the last also of that index or its constraint. */
  REPLICA_IDENTITY("replicaIdentity"),
  /** Present if a policy is restrictive. */
  RESTRICTIVE("restrictive"),
  /** The roles that a policy applies to, as SQL. */
  ROLES("roles"),
  /** Present if a table has row security enabled. */
  ROW_SECURITY("rowSecurity"),
  /** The statistics target of a column or statistics object, if it is not the default. */
  STATISTICS("statistics"),
  /** The storage mode of a column, if it is not that of its type. */
  STORAGE("storage"),
  /** The data type of a column, domain or sequence, or the code of a {@link ConstraintType}. */
  TYPE("type"),
  /** The type OID, modifier and collation OID of a column. */
  TYPE_ID("typeId"),
  /** The storage mode of a column's type, if that is MAIN or EXTERNAL. */
  TYPE_STORAGE("typeStorage"),
  /** Present if an index is unique. */
  UNIQUE("unique"),
  /** Present if a table is unlogged. */
  UNLOGGED("unlogged"),
  /** Present unless a constraint is NOT VALID. */
  VALIDATED("validated");

  private final String key;

  Fact(String key) {
    this.key = key;
  }

  public String key() {
    return key;
  }

  /** Whether the fact with this stored key is SQL in which other objects may be named. */
  public static boolean namesObjects(String key) {
    return Stream.of(
            TYPE, COLLATION, DEFAULT, DEFINITION, PARTITION_KEY, BOUND, ARGUMENTS, OF_TYPE, REMOVAL)
        .anyMatch(fact -> fact.key.equals(key));
  }
}
