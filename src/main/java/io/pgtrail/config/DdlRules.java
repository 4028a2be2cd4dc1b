package io.pgtrail.config;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Spelling;
import io.pgtrail.model.TableName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * DDL, DDLOPTIONS and DDLERROR.
 *
 * @param clauses null without a DDL parameter
 * @param imageBytes up to this size, a table whose rows DDL has made is sent with it
 */
public record DdlRules(
    @Nullable List<Clause> clauses, Set<Option> options, long imageBytes, ErrorRules errors) {
  static final DdlRules NONE = new DdlRules(null, Set.of(), 16L << 20, ErrorRules.NONE);

  /** What DDLOPTIONS turns on. */
  public enum Option {
    REPORT,
    ADDTRANDATA,
    NOCROSSUSER
  }

  /**
   * How an object stands to TABLE or MAP. OTHER is one that is no table, and in no schema that they
   * name.
   */
  public enum Scope {
    MAPPED,
    UNMAPPED,
    OTHER,
    ALL
  }

  /** An INCLUDE or EXCLUDE, all of whose conditions must hold. Null is none. */
  public record Clause(
      boolean includes,
      Scope scope,
      @Nullable String operation,
      @Nullable String type,
      @Nullable TablePattern name) {}

  /** What a clause can ask of a change. */
  public record Subject(Scope scope, Set<String> operations, String type, List<TableName> names) {}

  public boolean isOn() {
    return clauses != null;
  }

  public boolean has(Option option) {
    return options.contains(option);
  }

  /**
   * A matching EXCLUDE wins. {@code allIsMapped} is for a Replicat, to which ALL means all that it
   * has a MAP for.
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
      boolean includes = !words.accept("EXCLUDE");
      if (includes) {
        words.expect("INCLUDE");
      }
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
        operation = oneOf(words, "OPTYPE", List.of("CREATE", "ALTER", "DROP", "RENAME", "COMMENT"));
      } else if (words.accept("OBJTYPE")) {
        type =
            oneOf(
                words,
                "OBJTYPE",
                List.of(
                    "SCHEMA",
                    "TABLE",
                    "INDEX",
                    "SEQUENCE",
                    "VIEW",
                    "MATERIALIZED VIEW",
                    "TYPE",
                    "DOMAIN",
                    "FUNCTION",
                    "PROCEDURE",
                    "TRIGGER",
                    "COLLATION"));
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

  private static String oneOf(Words words, String what, List<String> known) {
    String word = words.word("a value for " + what).toUpperCase(Locale.ROOT);
    if (!known.contains(word)) {
      throw words.error(
          what + " cannot be " + word + ".",
          word.equals("TRUNCATE")
              ? "It travels with the rows: use GETTRUNCATES or IGNORETRUNCATES."
              : Spelling.suggestion(word, known) + "It takes " + String.join(", ", known) + ".");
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
      } else if (Stream.of("MAPDERIVED", "UPDATEMETADATA", "GETAPPLOPS", "GETREPLICATES", "NOTAG")
          .anyMatch(words::accept)) {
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
    ErrorRules.Action action =
        words.accept("IGNORE")
            ? ErrorRules.Action.IGNORE
            : words.accept("DISCARD") ? ErrorRules.Action.DISCARD : ErrorRules.Action.ABEND;
    if (action == ErrorRules.Action.ABEND) {
      words.expect("ABEND");
    }
    int retries =
        words.accept("RETRYOP")
            ? words.accept("MAXRETRIES") ? words.integer("MAXRETRIES", 0, Integer.MAX_VALUE) : 3
            : 0;
    Map<String, ErrorRules.Response> rules = new HashMap<>(errors.byState());
    rules.put(
        state,
        new ErrorRules.Response(
            action,
            retries,
            Duration.ofSeconds(
                words.accept("RETRYDELAY") ? words.integer("seconds", 0, 86_400) : 1)));
    return new DdlRules(clauses, options, imageBytes, new ErrorRules(rules));
  }

  public ErrorRules.Response responseTo(String state) {
    return errors
        .byState()
        .getOrDefault(
            state, errors.byState().getOrDefault(ErrorRules.DEFAULT, ErrorRules.Response.ABEND));
  }
}
