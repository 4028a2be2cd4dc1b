package io.pgtrail.schema;

/** The kinds of table constraint, with their codes in {@code pg_constraint.contype}. */
public enum ConstraintType {
  PRIMARY_KEY("p"),
  UNIQUE("u"),
  EXCLUSION("x"),
  FOREIGN_KEY("f"),
  CHECK("c"),
  /** Only one that is NOT VALID is an object. Any other is a fact of its column. */
  NOT_NULL("n");

  private final String code;

  ConstraintType(String code) {
    this.code = code;
  }

  public String code() {
    return code;
  }
}
