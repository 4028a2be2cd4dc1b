package io.pgtrail.extract.ddl;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Lsn;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.postgres.Sql;
import io.pgtrail.schema.DbObject;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Gives enum values the labels that they have at their transaction's commit. Renaming a label does
 * not wait for open writers, and the source decodes their rows under the old label or the new,
 * depending on what it has cached.
 */
public final class RenamedLabels {
  private static final long FIRST_USER_OID = 16384;
  private static final Pattern ELEMENT =
      Pattern.compile("(?s)\"((?:[^\"\\\\]++|\\\\.)*+)\"|(?<=[{,])[^\"{},]++");

  /** A label of the enum {@code type} was called {@code former} until this commit. */
  public record Rename(Lsn commit, long type, long arrayType, long label, String former) {}

  private final KnownObjects known;
  private final List<Rename> renames;
  private final Map<DbObject.Id, Boolean> holders = new HashMap<>();

  RenamedLabels(KnownObjects known, List<Rename> renames) {
    this.known = known;
    this.renames = renames;
  }

  /**
   * Returns the change with today's labels, or null if a value could stand for either of two
   * labels.
   */
  @Nullable RowChange apply(RowChange change) {
    if (!holdsLabels(DbObject.Id.ofRelation(Sql.oidParameter(change.table().oid())))) {
      return change;
    }
    Row before = change.before() == null ? null : apply(change.before(), change.table());
    Row after = change.after() == null ? null : apply(change.after(), change.table());
    boolean isClear =
        (before == null) == (change.before() == null)
            && (after == null) == (change.after() == null);
    return isClear ? new RowChange(change.kind(), change.table(), before, after) : null;
  }

  private @Nullable Row apply(Row row, TableDefinition table) {
    Row.Builder result = new Row.Builder(row.size());
    for (int column = 0; column < row.size(); column++) {
      long type = Sql.oidParameter(table.columns().get(column).type().oid());
      String text = type < FIRST_USER_OID ? null : row.text(column);
      if (text == null || renames.stream().noneMatch(rename -> mayShow(text, rename.former()))) {
        result.copy(row, column);
        continue;
      }
      String now = relabel(text, type);
      if (now == null) {
        return null;
      }
      result.text(now);
    }
    return result.build();
  }

  /** Inside an array or a record, quotes and backslashes are escaped. */
  private static boolean mayShow(String text, String label) {
    return text.replaceAll("[\"\\\\]", "").contains(label.replaceAll("[\"\\\\]", ""));
  }

  private @Nullable String relabel(String text, long type) {
    for (Rename rename : renames) {
      if (type == rename.type()) {
        return labelOf(text, type);
      } else if (type == rename.arrayType()) {
        return relabelArray(text, rename.type());
      }
    }
    // Labels inside records and ranges are not found, so such a value is in doubt.
    DbObject.Id id = new DbObject.Id("pg_type", type);
    return known.has(id) && !holdsLabels(id) ? text : null;
  }

  /** Whether a table or type is made of one of the enums, at any depth. */
  private boolean holdsLabels(DbObject.Id id) {
    // Objects may refer to each other, so the answer is no while it is being sought.
    if (holders.putIfAbsent(id, false) == null) {
      DbObject object = known.get(id);
      holders.put(
          id,
          renames.stream().anyMatch(rename -> rename.type() == id.oid())
              || (object != null
                  && object.needs().stream()
                      .map(DbObject.Reference::id)
                      .anyMatch(this::holdsLabels)));
    }
    return requireNonNull(holders.get(id));
  }

  private @Nullable String relabelArray(String text, long type) {
    StringBuilder result = new StringBuilder();
    Matcher element = ELEMENT.matcher(text);
    while (element.find()) {
      String old =
          element.group(1) == null
              ? element.group()
              : element.group(1).replaceAll("(?s)\\\\(.)", "$1");
      String now = element.group().equals("NULL") ? old : labelOf(old, type);
      if (now == null) {
        return null;
      }
      element.appendReplacement(
          result,
          Matcher.quoteReplacement(
              now.equals(old)
                  ? element.group()
                  : '"' + now.replaceAll("[\"\\\\]", "\\\\$0") + '"'));
    }
    return element.appendTail(result).toString();
  }

  private @Nullable String labelOf(String text, long type) {
    DbObject labels = known.get(new DbObject.Id("pg_type", type));
    List<String> meant =
        labels == null
            ? List.of()
            : labels.members().stream()
                .filter(
                    label ->
                        label.name().equals(text)
                            || renames.stream()
                                .anyMatch(
                                    rename ->
                                        rename.label() == label.number()
                                            && rename.former().equals(text)))
                .map(DbObject.Member::name)
                .toList();
    return meant.size() > 1 ? null : meant.isEmpty() ? text : meant.get(0);
  }
}
