package io.pgtrail.schema;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.DdlScript.Action;
import io.pgtrail.schema.DdlScript.Step;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The statements for what an object can do without: storage, statistics, clustering and the like.
 * They are the same for a new object as for an altered one, and a target that refuses one still
 * gets the rows.
 */
public final class Settings {
  private static final Pattern OPTION = Pattern.compile("(?:^|, )([\\w.\"]+) = '");
  private static final DbObject.Member NOTHING = new DbObject.Member(0, "", Map.of());

  private final List<String> statements = new ArrayList<>();

  private Settings() {}

  /** Returns the steps that must precede all others of a command. */
  static List<Step> first(DbObject before, DbObject after) {
    Settings settings = new Settings();
    if (before.is(Fact.OF_TYPE) && isRetyped(before, after)) {
      // Only CASCADE alters the type of a typed table, so it is an ordinary table meanwhile.
      settings.statements.add("ALTER " + before.sql() + " NOT OF");
    }
    if (before.is(Fact.CLUSTERED) && !after.is(Fact.CLUSTERED)) {
      settings.statements.add(Creation.alterTableOf(before) + " SET WITHOUT CLUSTER");
    }
    return steps(Action.SET, before, settings.statements).toList();
  }

  /** Returns the steps that follow all others. {@code before} is null for a new object. */
  public static List<Step> of(@Nullable DbObject before, DbObject after) {
    Settings settings = new Settings();
    Described old = before == null ? NOTHING : before;
    if (after.is(Kind.TABLE) || after.is(Fact.MATERIALIZED)) {
      settings.relation(before, after);
    } else if (after.is(Kind.INDEX) || after.isIndexConstraint()) {
      settings.index(before, after);
    } else if (after.is(Kind.DOMAIN) && after.is(Fact.NOT_NULL_NAME)) {
      settings.notNull(after, old, after);
    } else if (after.is(Kind.STATISTICS)) {
      settings.set("ALTER " + after.sql() + " SET STATISTICS ", Fact.STATISTICS, old, after, "-1");
    }
    return Stream.concat(
            steps(Action.SET, after, settings.statements),
            steps(Action.SET_IDENTITY, after, replicaIdentity(old, after)))
        .toList();
  }

  private static Stream<Step> steps(Action action, DbObject object, List<String> statements) {
    return statements.isEmpty() ? Stream.of() : Stream.of(new Step(action, object, statements));
  }

  private void set(String clause, Fact fact, Described old, Described now, String byDefault) {
    if (old.differs(now, fact)) {
      statements.add(clause + requireNonNullElse(now.fact(fact), byDefault));
    }
  }

  private static boolean isRetyped(DbObject before, DbObject after) {
    return before.differs(after, Fact.OF_TYPE_ID) || !attributes(before).equals(attributes(after));
  }

  private static List<String> attributes(DbObject table) {
    return table.members().stream()
        .map(column -> column.name() + " " + column.fact(Fact.TYPE_ID))
        .toList();
  }

  private void relation(@Nullable DbObject before, DbObject after) {
    String alter = "ALTER " + after.sql();
    set(
        alter + " SET ACCESS METHOD ",
        Fact.ACCESS_METHOD,
        before == null ? NOTHING : before,
        after,
        "heap");
    if (after.is(Fact.OF_TYPE) && (before == null || isRetyped(before, after))) {
      statements.add(alter + " OF " + after.fact(Fact.OF_TYPE));
    }
    for (DbObject.Member column : after.members()) {
      DbObject.Member old = formerly(before, column);
      String alterColumn =
          "ALTER TABLE ONLY " + after.name().sql() + " ALTER " + column.quotedName();
      // A change of type resets the storage mode and the compression.
      DbObject.Member stored = old.differs(column, Fact.TYPE_ID) ? NOTHING : old;
      set(
          alterColumn + " SET STORAGE ",
          Fact.STORAGE,
          stored,
          column,
          requireNonNullElse(column.fact(Fact.TYPE_STORAGE), "EXTENDED"));
      set(alterColumn + " SET COMPRESSION ", Fact.COMPRESSION, stored, column, "default");
      set(alterColumn + " SET STATISTICS ", Fact.STATISTICS, old, column, "-1");
      statements.addAll(options(alterColumn, old, column));
      if (column.is(Fact.NOT_NULL) && column.is(Fact.NOT_NULL_NAME)) {
        notNull(after, old, column);
      } else if (before == null
          && column.is(Fact.INHERITED)
          && !column.is(Fact.NOT_NULL)
          && !after.is(Fact.BOUND)) {
        // Before version 18, a child may drop the NOT NULL that it has inherited.
        statements.add(alterColumn + " DROP NOT NULL");
      }
    }
  }

  private static DbObject.Member formerly(@Nullable DbObject before, DbObject.Member column) {
    return before == null ? NOTHING : requireNonNullElse(before.member(column.number()), NOTHING);
  }

  /** A domain is its own {@code table} and {@code column}. */
  private void notNull(DbObject table, Described old, Described column) {
    if (old.is(Fact.NOT_NULL_NAME)
        && old.differs(column, Fact.NOT_NULL_NAME)
        && !column.is(Fact.NOT_NULL_INHERITED)) {
      statements.add(
          "ALTER "
              + table.sql()
              + " RENAME CONSTRAINT "
              + NotNulls.name(old)
              + " TO "
              + NotNulls.name(column));
    }
    if (old.differs(column, Fact.NOT_NULL_COMMENT)) {
      statements.add(
          Creation.comment(
              "CONSTRAINT "
                  + NotNulls.name(column)
                  + " ON "
                  + (table.is(Kind.DOMAIN) ? table.sql() : table.name().sql()),
              column.fact(Fact.NOT_NULL_COMMENT)));
    }
  }

  /** The index of a constraint has that constraint's name. */
  private void index(@Nullable DbObject before, DbObject after) {
    Described old = before == null ? NOTHING : before;
    String alter = "ALTER INDEX " + after.name().sql();
    if (after.is(Kind.CONSTRAINT) && before != null) {
      statements.addAll(options(alter, old, after));
    }
    if (old.differs(after, Fact.INDEX_COMMENT)) {
      statements.add(
          Creation.comment("INDEX " + after.name().sql(), after.fact(Fact.INDEX_COMMENT)));
    }
    if (after.is(Fact.CLUSTERED) && !old.is(Fact.CLUSTERED)) {
      statements.add(Creation.alterTableOf(after) + " CLUSTER ON " + after.quotedName());
    }
    Stream.concat(Stream.ofNullable(before), Stream.of(after))
        .flatMap(index -> index.members().stream())
        .filter(column -> column.is(Fact.STATISTICS))
        .forEach(
            column ->
                set(
                    alter + " ALTER " + column.number() + " SET STATISTICS ",
                    Fact.STATISTICS,
                    formerly(before, column),
                    formerly(after, column),
                    "-1"));
  }

  private static List<String> replicaIdentity(Described old, DbObject after) {
    String identity = requireNonNullElse(after.fact(Fact.REPLICA_IDENTITY), "DEFAULT");
    // USING INDEX is left to the index, and all else to the table.
    if (!old.differs(after, Fact.REPLICA_IDENTITY)
        || after.is(Kind.TABLE) == identity.equals("USING INDEX")) {
      return List.of();
    }
    return List.of(
        after.is(Kind.TABLE)
            ? "ALTER " + after.sql() + " REPLICA IDENTITY " + identity
            : Creation.alterTableOf(after) + " REPLICA IDENTITY USING INDEX " + after.quotedName());
  }

  /** Returns the statements that set and reset options; {@code alter} is how they begin. */
  static List<String> options(String alter, Described old, Described now) {
    List<String> statements = new ArrayList<>();
    if (old.differs(now, Fact.OPTIONS)) {
      List<String> gone = new ArrayList<>(optionNames(old));
      gone.removeAll(optionNames(now));
      if (!gone.isEmpty()) {
        statements.add(alter + " RESET (" + String.join(", ", gone) + ")");
      }
      if (now.is(Fact.OPTIONS)) {
        statements.add(alter + " SET (" + now.fact(Fact.OPTIONS) + ")");
      }
    }
    return statements;
  }

  private static List<String> optionNames(Described object) {
    return OPTION
        .matcher(requireNonNullElse(object.fact(Fact.OPTIONS), ""))
        .results()
        .map(option -> option.group(1))
        .toList();
  }
}
