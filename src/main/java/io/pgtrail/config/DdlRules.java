package io.pgtrail.config;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.ErrorRules.Action;
import io.pgtrail.config.ErrorRules.Response;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Spelling;
import io.pgtrail.model.TableName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * DDL, DDLOPTIONS and DDLERROR.
 *
 * @param clauses null without a DDL parameter
 * @param imageBytes the size up to which a table that DDL has filled is sent along with that DDL
 */
public record DdlRules(
    @Nullable List<Clause> clauses, Set<Option> options, long imageBytes, ErrorRules errors) {
  static final DdlRules NONE = new DdlRules(null, Set.of(), 16L << 20, ErrorRules.NONE);

  private static final String OPERATIONS = "CREATE, ALTER, DROP, RENAME, COMMENT, GRANT, REVOKE";
  private static final String OBJECT_TYPES =
      "SCHEMA, TABLE, INDEX, SEQUENCE, VIEW, MATERIALIZED VIEW, TYPE, DOMAIN, FUNCTION, PROCEDURE, TRIGGER, COLLATION, EXTENSION, POLICY, DEFAULT PRIVILEGES, AGGREGATE, CAST, CONVERSION, OPERATOR, OPERATOR CLASS, OPERATOR FAMILY, RULE, STATISTICS, TEXT SEARCH CONFIGURATION, TEXT SEARCH DICTIONARY, TEXT SEARCH PARSER, TEXT SEARCH TEMPLATE";

  /** What DDLOPTIONS turns on. */
  public enum Option {
    REPORT,
    ADDTRANDATA,
    NOCROSSUSER,
    PRIVILEGES
  }

  /**
   * Whether a TABLE or MAP matches an object. OTHER is for an object that is not a table, and is
   * outside the schemas that they name.
   */
  public enum Scope {
    MAPPED,
    UNMAPPED,
    OTHER,
    ALL
  }

  /** An INCLUDE or EXCLUDE, which matches if all of its non-null conditions hold. */
  public record Clause(
      boolean includes,
      Scope scope,
      @Nullable String operation,
      @Nullable String type,
      @Nullable TablePattern name) {}

  /** The properties of a DDL command that a clause can test. */
  public record Subject(Scope scope, Set<String> operations, String type, List<TableName> names) {}

  public boolean isOn() {
    return clauses != null;
  }

  public DdlRules with(Option option) {
    Set<Option> all = new HashSet<>(options);
    all.add(option);
    return new DdlRules(clauses, all, imageBytes, errors);
  }

  public boolean has(Option option) {
    return options.contains(option);
  }

  /**
   * Whether the DDL is replicated. A matching EXCLUDE overrides every INCLUDE. A Replicat sets
   * {@code allIsMapped}, because its INCLUDE ALL covers only the objects that it has a MAP for.
   */
  public boolean takes(Subject subject, boolean allIsMapped) {
    List<Clause> given = requireNonNullElse(clauses, List.of());
    Predicate<Clause> matches =
        clause ->
            (clause.scope() == subject.scope()
                    || (clause.scope() == Scope.ALL
                        && (!allIsMapped || !clause.includes() || subject.scope() == Scope.MAPPED)))
                && (clause.operation() == null || subject.operations().contains(clause.operation()))
                && (clause.type() == null || clause.type().equals(subject.type()))
                && (clause.name() == null
                    || subject.names().stream().anyMatch(clause.name()::matches));
    return given.stream().noneMatch(clause -> !clause.includes() && matches.test(clause))
        && (given.stream().noneMatch(Clause::includes)
            ? subject.scope() == Scope.MAPPED
            : given.stream().anyMatch(clause -> clause.includes() && matches.test(clause)));
  }

  DdlRules withClauses(Words words) {
    List<Clause> all = new ArrayList<>(requireNonNullElse(clauses, List.of()));
    while (!words.atEnd()) {
      if (words.accept("SOURCECATALOG")) {
        words.name();
        continue;
      }
      boolean includes = words.expectOneOf("INCLUDE", "EXCLUDE", "INCLUDE").equals("INCLUDE");
      all.add(clause(includes, words));
    }
    return new DdlRules(all, options, imageBytes, errors);
  }

  private static Clause clause(boolean includes, Words words) {
    Scope scope = Scope.ALL;
    String operation = null;
    String type = null;
    TablePattern name = null;
    while (!words.atEnd() && !words.peek().matches("(?i)INCLUDE|EXCLUDE|SOURCECATALOG")) {
      if (words.accept("OPTYPE")) {
        operation = oneOf(words, "OPTYPE", OPERATIONS);
      } else if (words.accept("OBJTYPE")) {
        type = oneOf(words, "OBJTYPE", OBJECT_TYPES);
      } else if (words.accept("OBJNAME")) {
        name = words.tablePattern();
      } else if (words.peek().matches("(?i)INSTR\\w*")) {
        throw words.error(
            "DDL is not chosen by its text, which is only kept for the record.",
            "Use OPTYPE, OBJTYPE or OBJNAME.");
      } else {
        scope = words.choice(Scope.class);
      }
    }
    return new Clause(includes, scope, operation, type, name);
  }

  private static String oneOf(Words words, String what, String choices) {
    List<String> known = List.of(choices.split(", "));
    String word = words.word("a value for " + what).toUpperCase(Locale.ROOT);
    if (!known.contains(word)) {
      throw words.error(
          what + " cannot be " + word + ".",
          word.equals("TRUNCATE")
              ? "It travels with the rows: use GETTRUNCATES or IGNORETRUNCATES."
              : Spelling.suggestion(word, known) + "It takes " + choices + ".");
    }
    return word;
  }

  DdlRules withOptions(Words words) {
    Set<Option> all = new HashSet<>(options);
    long bytes = imageBytes;
    do {
      if (words.accept("MAXIMAGEMB")) {
        bytes = words.number("megabytes", 0, 1 << 20) << 20;
      } else if (words.accept("NOREPORT")) {
        all.remove(Option.REPORT);
      } else if (words.acceptOneOf(
              "MAPDERIVED", "UPDATEMETADATA", "GETAPPLOPS", "GETREPLICATES", "NOTAG")
          != null) {
        words.note(
            "That option of DDLOPTIONS has no effect: MAP renames all that belongs to a table, and DDL is tagged and left out as rows are.");
      } else {
        all.add(words.choice(Option.class));
      }
    } while (!words.atEnd());
    return new DdlRules(clauses, all, bytes, errors);
  }

  DdlRules withErrorRule(Words words) {
    String state = ErrorRules.state(words);
    Action action = words.expectOneOf("ABEND", Action.IGNORE, Action.DISCARD, Action.ABEND);
    int retries = 0;
    if (words.accept("RETRYOP")) {
      retries = words.accept("MAXRETRIES") ? words.integer("MAXRETRIES", 0, Integer.MAX_VALUE) : 3;
    }
    int seconds = words.accept("RETRYDELAY") ? words.integer("seconds", 0, 86_400) : 1;
    Response response = new Response(action, retries, Duration.ofSeconds(seconds));
    return new DdlRules(clauses, options, imageBytes, errors.with(state, response));
  }

  /** Unlike REPERROR's DEFAULT, that of DDLERROR covers every SQLSTATE. */
  public Response responseTo(String state) {
    return errors.byState().getOrDefault(state, errors.defaultResponse());
  }
}
