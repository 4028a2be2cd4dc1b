package io.pgtrail.extract.ddl;

import io.pgtrail.model.TableName;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The JSON that {@code triggers.sql} writes to the log. */
public final class LogEntry {
  private LogEntry() {}

  /** What every entry has. */
  public record Versioned(int version) {}

  /**
   * What is known of a command even if it could not be described.
   *
   * @param isOurs whether a session of pgtrail ran it
   * @param hasOldSnapshot whether it saw the catalog as of its transaction's start
   * @param relations the tables and views that were described with all their parts; after a
   *     failure, the tables that were rewritten
   */
  public record Heading(
      int version,
      String tag,
      String role,
      String statement,
      List<String> subjects,
      boolean isOurs,
      long xid,
      boolean hasOldSnapshot,
      List<Long> relations,
      @Nullable String failure) {
    /** Stands in where an entry has none that can be read. */
    static final Heading UNKNOWN =
        new Heading(
            CaptureScript.VERSION,
            "DDL",
            "an unknown role",
            "",
            List.of(),
            false,
            0,
            false,
            List.of(),
            null);
  }

  /**
   * How objects are after a command, or in a seed.
   *
   * @param snapshot the one that the catalog was read with
   * @param schemas the OID of each schema that the descriptions name
   */
  public record Descriptions(
      int version, String snapshot, List<DbObject> objects, Map<String, String> schemas) {}

  /**
   * What a command has done that no description shows.
   *
   * @param mayHaveUsing whether a rewrite may have had a USING clause
   */
  public record Effects(
      int version, List<Dropped> dropped, List<Image> images, boolean mayHaveUsing) {}

  /** An object that is gone, or one of its columns if {@code column} is not 0. */
  public record Dropped(DbObject.Id id, int column, TableName name) {}

  /**
   * A table whose rows the stream may not have brought. The lists are of slots.
   *
   * @param whole those for which the rows follow
   * @param partial those for which only a load can bring them
   * @param joined those whose publication the table has just joined
   * @param listed those whose DBA's publication may take the table by its schema or its parent
   */
  public record Image(
      long oid,
      List<String> whole,
      List<String> partial,
      List<String> joined,
      List<String> listed,
      boolean isRewritten,
      boolean isEmpty,
      String identity,
      List<ImageColumn> columns) {
    boolean isFor(String slot) {
      return whole.contains(slot) || partial.contains(slot);
    }
  }

  /** A column of an {@link Image}. */
  public record ImageColumn(String name, boolean key, int typeOid, int typeModifier) {}

  /** An entry of version 1, whose capture compared the descriptions on the source. */
  public record Version1(int version, DdlCommand command, List<Version1Image> images) {}

  /** Its rows are always needed: because the table has {@code entered}, or else has new values. */
  public record Version1Image(
      DbObject table,
      List<String> whole,
      List<String> partial,
      boolean isEmpty,
      boolean entered,
      String identity,
      List<ImageColumn> columns) {
    Image image() {
      return new Image(
          table.id().oid(),
          whole,
          partial,
          List.of(),
          List.of(),
          !entered,
          isEmpty,
          identity,
          columns);
    }
  }
}
