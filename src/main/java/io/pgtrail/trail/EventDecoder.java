package io.pgtrail.trail;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.model.Event;
import io.pgtrail.model.TableDefinition;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Turns the records of one file or stream into events, and keeps the definitions that they refer
 * to.
 */
final class EventDecoder {
  private final Map<Integer, TableDefinition> latestByOid = new HashMap<>();
  private final IntFunction<TableDefinition> tableByNumber = this::table;

  /**
   * The definitions by their number. The list is only appended to or replaced, so that {@link
   * Known} needs no copy.
   */
  private List<TableDefinition> tables = new ArrayList<>();

  /** The definitions at one moment: the first {@code count} of the list. */
  record Known(List<TableDefinition> tables, int count) {}

  Known known() {
    return new Known(tables, tables.size());
  }

  void restore(Known known) {
    tables = new ArrayList<>(known.tables().subList(0, known.count()));
  }

  /**
   * Forgets the numbers, since each file has its own, and the tables that the last numbering did
   * not have.
   */
  void forgetTables() {
    if (!tables.isEmpty()) {
      latestByOid.keySet().retainAll(tables.stream().map(TableDefinition::oid).collect(toSet()));
    }
    tables = new ArrayList<>();
  }

  /**
   * Returns the record's event. For a table definition it returns null, and keeps the definition
   * for the changes that follow.
   *
   * @throws IllegalArgumentException with the reason, if the record is malformed
   */
  @Nullable Event decode(byte[] record) {
    try {
      if (RecordCodec.type(record) == RecordCodec.TABLE) {
        define(record);
        return null;
      }
      return RecordCodec.event(record, tableByNumber);
    } catch (BufferUnderflowException e) {
      throw new IllegalArgumentException("the record is shorter than its content", e);
    }
  }

  private void define(byte[] record) {
    ByteBuffer body = RecordCodec.body(record);
    int number = Fields.varint(body);
    if (number == 0) {
      forgetTables();
    } else if (number != tables.size()) {
      throw new IllegalArgumentException("table number " + number + " is out of turn");
    }
    // Equal definitions share one object, so that later comparisons need not look at the columns.
    TableDefinition table = RecordCodec.table(record, body);
    tables.add(
        latestByOid.merge(table.oid(), table, (known, read) -> known.equals(read) ? known : read));
  }

  private TableDefinition table(int number) {
    if (number >= tables.size()) {
      throw new IllegalArgumentException("table number " + number + " is not defined");
    }
    return tables.get(number);
  }
}
