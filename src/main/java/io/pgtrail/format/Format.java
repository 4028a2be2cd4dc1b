package io.pgtrail.format;

import io.pgtrail.change.Event;
import io.pgtrail.change.RowChange;
import io.pgtrail.change.TableName;
import io.pgtrail.schema.DdlCommand;
import java.util.List;

/** Words events as one program does. It keeps nothing but what it has worked out about tables. */
interface Format {
  /**
   * Where an event stands.
   *
   * @param ordinal among those of its transaction, from 1
   * @param isRead whether it is a row as it was found, and no change
   */
  record Place(Event.Begin transaction, long ordinal, boolean isRead) {}

  List<Message> begin(Event.Begin transaction);

  List<Message> commit(Event.Begin transaction);

  /**
   * Perhaps more than one, as for a changed key.
   *
   * @throws Refusal if a value has no form here
   */
  List<Message> change(TableName table, RowChange change, Place place);

  List<Message> truncate(List<TableName> tables, boolean restartIdentity, Place place);

  default List<Message> ddl(DdlCommand command, Place place) {
    return List.of();
  }

  /** Whether it can tell a row that was read from one that was inserted. */
  default boolean marksReads() {
    return false;
  }
}
