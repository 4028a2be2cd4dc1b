package io.pgtrail.target.format;

import io.pgtrail.model.Event;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableName;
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
