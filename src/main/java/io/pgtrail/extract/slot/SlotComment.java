package io.pgtrail.extract.slot;

import io.pgtrail.extract.Registration;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.SourceId;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Primary;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.disk.Json;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the source knows of an Extract that has been adopted, reset or moved. It stands in the
 * comment of the first publication, where a host without the home can read it. An Extract without
 * publications has none.
 */
public record SlotComment(int version, SourceId trailSource, int epoch, int takeovers) {
  private static final int VERSION = 1;
  private static final String PREFIX = "pgtrail ";

  static SlotComment of(Registration registration) {
    return new SlotComment(
        VERSION,
        registration.trailSource(),
        registration.epoch().number(),
        registration.takeovers());
  }

  static @Nullable SlotComment read(Connection connection, List<String> publications)
      throws SQLException {
    List<String> comments =
        publications.isEmpty()
            ? List.of()
            : Sql.strings(
                connection,
                "SELECT description FROM pg_publication p JOIN pg_description ON classoid = p.tableoid AND objoid = p.oid WHERE pubname = ? AND starts_with(description, ?)",
                publications.get(0),
                PREFIX + "{");
    return comments.isEmpty()
        ? null
        : Json.decode(
            comments.get(0).substring(PREFIX.length()),
            SlotComment.class,
            VERSION,
            "The comment of publication " + publications.get(0));
  }

  void write(Connection connection, Endpoint endpoint, List<String> publications)
      throws SQLException, IOException {
    if (!publications.isEmpty()) {
      String comment =
          "COMMENT ON PUBLICATION "
              + Identifiers.quote(publications.get(0))
              + " IS "
              + Sql.literal(PREFIX + Json.line(this));
      Primary.perform(
          connection,
          endpoint,
          primary -> Sql.execute(primary, "SET LOCAL pgtrail.inside = on; " + comment));
    }
  }

  public static boolean hasPassedOn(Connection connection, Registration registration)
      throws SQLException {
    SlotComment found = read(connection, registration.publications());
    return found != null && found.takeovers() > registration.takeovers();
  }

  /** Fails if another host has adopted the slot. */
  public static void require(Connection connection, GroupName group, Registration registration)
      throws SQLException {
    if (hasPassedOn(connection, registration)) {
      throw new Fault(
          Code.TAKEN_OVER,
          "Another host has adopted slot %s of EXTRACT %s.".formatted(registration.slot(), group),
          "DELETE EXTRACT %s and its Replicats here. That leaves the slot and the checkpoints to the other host."
              .formatted(group));
    }
  }
}
