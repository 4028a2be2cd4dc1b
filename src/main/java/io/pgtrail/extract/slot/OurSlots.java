package io.pgtrail.extract.slot;

import io.pgtrail.extract.Registration;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** Finds the slots that any pgtrail has made on a server. */
public final class OurSlots {
  private OurSlots() {}

  static String newName(GroupName group) {
    return "pgtrail_" + group.lowerCase() + "_" + UUID.randomUUID().toString().substring(0, 8);
  }

  private static String groupOf(Slot slot) {
    return slot.name().replaceFirst(Slot.EXTRACT_NAME, "$1");
  }

  private static List<Slot> all(Connection connection) throws SQLException {
    List<Slot> slots = new ArrayList<>();
    for (String name :
        Sql.strings(
            connection,
            "SELECT slot_name FROM pg_replication_slots WHERE slot_name ~ ? AND NOT temporary ORDER BY 1",
            Slot.EXTRACT_NAME)) {
      Slot.find(connection, name).ifPresent(slots::add);
    }
    return slots;
  }

  /** Returns the slots of the Extracts of this name in the session's database. */
  static List<Slot> of(Connection connection, GroupName group) throws SQLException {
    String database = Sql.string(connection, "SELECT current_database()");
    return all(connection).stream()
        .filter(slot -> slot.database().equals(database) && groupOf(slot).equals(group.lowerCase()))
        .toList();
  }

  /** Returns a warning for each slot that has no reader and belongs to no Extract of this home. */
  public static List<Fault> unread(Connection connection, Home home)
      throws SQLException, IOException {
    List<Fault> warnings = new ArrayList<>();
    for (Slot slot : all(connection)) {
      GroupName group = new GroupName(groupOf(slot));
      Registration own = Registration.read(home, group);
      if (!slot.awaitsPromotion()
          && slot.activePid() == 0
          && (own == null || !own.slot().equals(slot.name()))) {
        warnings.add(
            new Fault(
                Code.SLOT_UNREAD,
                "Nobody reads slot %s of database %s, which keeps %s MB of WAL. It is that of an EXTRACT %s in another home."
                    .formatted(slot.name(), slot.database(), slot.retainedBytes() >> 20, group),
                "If that home is lost, REGISTER EXTRACT %1$s, ADOPT takes the slot over, and UNREGISTER EXTRACT %1$s then removes it with its publications."
                    .formatted(group)));
      }
    }
    return warnings;
  }
}
