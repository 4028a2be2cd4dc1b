package io.pgtrail.schema;

/** The kinds of table constraint, with their codes in {@code pg_constraint.contype}. */
public enum ConstraintType {
  PRIMARY_KEY("p"),
  UNIQUE("u"),
  EXCLUSION("x"),
  FOREIGN_KEY("f"),
  CHECK("c");

  private final String code;

  ConstraintType(String code) {
    this.code = code;
  }

  public String code() {
    return code;
  }
}
