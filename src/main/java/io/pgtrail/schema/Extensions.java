package io.pgtrail.schema;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SqlFaults;
import java.sql.SQLException;

/** Says how to get an extension that a target needs, and that pgtrail cannot create there. */
public final class Extensions {
  private Extensions() {}

  public static Fault refused(DbObject extension, Endpoint target, SQLException cause) {
    // The schema may have been made in the transaction that has now failed.
    String schema = extension.name().schema();
    String createSchema =
        schema.matches("pg_catalog|public")
            ? ""
            : "CREATE SCHEMA IF NOT EXISTS "
                + Identifiers.display(schema)
                + " AUTHORIZATION "
                + target.role()
                + "; ";
    return new Fault(
        Code.CREATE_FAILED,
        "Could not create %s in %s, which is needed there: %s."
            .formatted(extension, target, SqlFaults.message(cause)),
        "Install it on that server if need be, and try again once an administrator has run: "
            + createSchema
            + String.join("; ", Creation.of(extension))
            + ";",
        cause);
  }
}
