package io.pgtrail.target.format;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Event;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;

/** Writes the text of PostgreSQL's test_decoding plugin. */
final class TestDecoding implements Format {
  /** quote_identifier quotes these keywords, although they are legal as column names. */
  private static final Set<String> QUOTED =
      Set.of(
          """
      between bigint bit boolean char character coalesce dec decimal exists extract float greatest grouping inout int \
      integer interval least national nchar none normalize nullif numeric out overlay position precision real row setof \
      smallint substring time timestamp treat trim values varchar xmlattributes xmlconcat xmlelement xmlexists xmlforest \
      xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable"""
              .split(" "));

  private final Map<TableDefinition, List<TypeName>> types = new WeakHashMap<>();

  @Override
  public List<Message> begin(Event.Begin transaction) {
    return line("BEGIN " + Integer.toUnsignedString(transaction.xid()));
  }

  @Override
  public List<Message> commit(Event.Begin transaction) {
    return line("COMMIT " + Integer.toUnsignedString(transaction.xid()));
  }

  @Override
  public List<Message> change(TableName table, RowChange change, Place place) {
    StringBuilder text = new StringBuilder("table " + name(table) + ": " + change.kind() + ":");
    boolean hasBoth = change.before() != null && change.after() != null;
    if (change.before() != null) {
      row(text.append(hasBoth ? " old-key:" : ""), change.table(), change.before(), false);
    }
    if (change.after() != null) {
      row(text.append(hasBoth ? " new-tuple:" : ""), change.table(), change.after(), true);
    }
    return line(text.toString());
  }

  private void row(StringBuilder text, TableDefinition table, Row row, boolean withNulls) {
    List<TypeName> known = types.computeIfAbsent(table, TypeName::ofColumns);
    for (int column = 0; column < row.size(); column++) {
      if (withNulls || !row.isNull(column)) {
        TypeName type = known.get(column);
        String value = row.text(column);
        String absent = row.isNull(column) ? "null" : "unchanged-toast-datum";
        text.append(' ').append(name(table.columns().get(column).name()));
        text.append('[').append(type.bare()).append("]:");
        text.append(value != null ? literal(type, value) : absent);
      }
    }
  }

  private static String literal(TypeName type, String value) {
    return switch (type.bare()) {
      case "boolean" -> Boolean.toString(value.equals("t"));
      case "bit", "bit varying" -> "B'" + value + "'";
      default -> type.isNumber() ? value : "'" + value.replace("'", "''") + "'";
    };
  }

  @Override
  public List<Message> truncate(List<TableName> tables, boolean restartIdentity, Place place) {
    String names = tables.stream().map(TestDecoding::name).collect(joining(", "));
    String flags = restartIdentity ? "restart_seqs" : "(no-flags)";
    return line("table " + names + ": TRUNCATE: " + flags);
  }

  private static String name(TableName table) {
    return name(table.schema()) + "." + name(table.name());
  }

  private static String name(String name) {
    return QUOTED.contains(name) ? Identifiers.quote(name) : Identifiers.display(name);
  }

  private static List<Message> line(String text) {
    return List.of(Message.line(text.getBytes(UTF_8)));
  }
}
