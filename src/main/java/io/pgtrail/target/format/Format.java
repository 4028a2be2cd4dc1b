package io.pgtrail.target.format;

import io.pgtrail.model.Event;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DdlCommand;
import java.util.List;

/** Encodes events in one program's format. Its only state is a cache of tables' descriptions. */
interface Format {
  /**
   * An event's position in the stream.
   *
   * @param ordinal its number within its transaction, from 1
   * @param isRead whether it is a row of a snapshot, and not a change
   */
  record Place(Event.Begin transaction, long ordinal, boolean isRead) {}

  default List<Message> begin(Event.Begin transaction) {
    return List.of();
  }

  default List<Message> commit(Event.Begin transaction) {
    return List.of();
  }

  /**
   * Returns a change's messages. A changed key or a tombstone makes more than one.
   *
   * @throws Refusal if the format cannot represent a value
   */
  List<Message> change(TableName table, RowChange change, Place place);

  List<Message> truncate(List<TableName> tables, boolean restartIdentity, Place place);

  default List<Message> ddl(DdlCommand command, Place place) {
    return List.of();
  }

  /** Returns whether the format can tell a snapshot's row from an insert. */
  default boolean marksReads() {
    return false;
  }
}
