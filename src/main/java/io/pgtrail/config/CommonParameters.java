package io.pgtrail.config;

import io.pgtrail.config.syntax.CarriedOver;
import io.pgtrail.config.syntax.Grammar;
import io.pgtrail.config.syntax.Location;
import io.pgtrail.config.syntax.NamePattern;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The parameters that Extract and Replicat share.
 *
 * @param environment the process's environment, overridden by SETENV
 */
public record CommonParameters(
    Location start,
    Login login,
    Map<String, String> environment,
    ReportCount reportCount,
    DiscardRule discards,
    DdlRules ddl,
    @Nullable Listening metrics,
    Grammar.Transcript transcript) {

  /** Collects the shared parameters. Each kind of group extends it with its own. */
  static class Builder {
    final ParameterFile file;
    final String group;
    final Map<String, String> environment;
    Login login = Login.NONE;
    Toggles toggles = Toggles.DEFAULT;
    NamePattern catalog = NamePattern.ANY;
    ReportCount reportCount = ReportCount.NEVER;
    DiscardRule discards = DiscardRule.DEFAULT;
    DdlRules ddl = DdlRules.NONE;
    @Nullable Listening metrics;

    Builder(ParameterFile file, String group) {
      this.file = file;
      this.group = group;
      this.environment = new HashMap<>(file.environment());
    }

    /** Parses a source table pattern, whose database defaults to the current SOURCECATALOG. */
    TablePattern sourcePattern(Words words) {
      return words.tablePattern(catalog);
    }

    CommonParameters common(Grammar.Transcript transcript) {
      return new CommonParameters(
          file.start(),
          login,
          Map.copyOf(environment),
          reportCount,
          discards,
          ddl,
          metrics,
          transcript);
    }
  }

  /** Returns a grammar of the shared parameters. {@code kind} is EXTRACT or REPLICAT. */
  static <B extends Builder> Grammar<B> grammar(String title, String kind) {
    Grammar<B> grammar =
        new Grammar<B>(title)
            .add(kind + " name", "The group that the file is for.", CommonParameters::groupName)
            .add(
                "USERIDALIAS alias [DOMAIN d]",
                "Logs in with an alias of the credential store.",
                login("USERIDALIAS"))
            .add(
                "USERID user[@host:port/db] [, PASSWORD p]",
                "Logs in with a password from this file, `PGPASSWORD` or `.pgpass`. Without an address, `PGHOST`, `PGPORT` and `PGDATABASE` apply.",
                login("USERID"))
            .add(
                "SOURCEDB dsn [, USERID ... | USERIDALIAS ...]",
                "Takes the address from a section of odbc.ini (`ODBCINI`, else in the home), or as `host:port/db`.",
                login("SOURCEDB"))
            .add(
                "TARGETDB dsn [, USERID ... | USERIDALIAS ...]",
                "The same as SOURCEDB.",
                login("TARGETDB"))
            .add(
                "SETENV (NAME = \"value\")",
                "Sets a variable for this group's login.",
                CommonParameters::setEnvironment)
            .add(
                "SOURCECATALOG database",
                "The source database of the two-part names after it.",
                (words, builder) -> builder.catalog = words.name())
            .add(
                "REPORTCOUNT EVERY n [RECORDS | SECONDS | MINUTES | HOURS] [, RATE]",
                "Puts the number of changes and their rate in the report.",
                (words, builder) -> builder.reportCount = ReportCount.parse(words))
            .add(
                Listening.METRICS_SYNTAX,
                "Serves this group's [metrics and health](web.md#metrics), on loopback unless told otherwise.",
                (words, builder) -> builder.metrics = Listening.parse(words))
            .add(
                "DISCARDFILE [file] [, APPEND | PURGE] [, MEGABYTES n]",
                "Where a Replicat writes the changes that it was told to pass over; `dirrpt/GROUP.dsc` by default. A full one is set aside under a new name. PURGE empties it at each start.",
                (words, builder) -> builder.discards = DiscardRule.parse(words))
            .add(
                "DDL [{INCLUDE | EXCLUDE} [MAPPED | UNMAPPED | OTHER | ALL] [OPTYPE o] [OBJTYPE t] [OBJNAME schema.name]] ...",
                "In an Extract, captures DDL. In a pump or a Replicat, which otherwise take all that is mapped, chooses among it. See [DDL](ddl.md).",
                (words, builder) -> builder.ddl = builder.ddl.withClauses(words))
            .add(
                "DDLOPTIONS {REPORT | ADDTRANDATA | NOCROSSUSER | PRIVILEGES | MAXIMAGEMB n} ...",
                "Reports all DDL; gives a table without a key REPLICA IDENTITY FULL; skips DDL by any role but the object's owner; in an Extract, carries owners, grants, row security and policies; and sends the rows that DDL has made for tables up to n MB (16).",
                (words, builder) -> builder.ddl = builder.ddl.withOptions(words))
            .add(
                "DDLERROR {sqlstate | DEFAULT} {ABEND | IGNORE | DISCARD} [RETRYOP [MAXRETRIES n] [RETRYDELAY seconds]]",
                "What a Replicat does with DDL that the target refuses. What it passes over is in VIEW DDL.",
                (words, builder) -> builder.ddl = builder.ddl.withErrorRule(words))
            .add(
                "GETTRUNCATES",
                "Positional. Replicates TRUNCATE even where that is not the default: into a table that keeps deleted rows, or that others feed too.",
                (words, builder) -> builder.toggles = builder.toggles.withTruncates(true))
            .add(
                "IGNORETRUNCATES",
                "Positional. Leaves TRUNCATE out.",
                (words, builder) -> builder.toggles = builder.toggles.withTruncates(false));
    toggle(grammar, Toggles.Toggle.IGNOREINSERTS, "GETINSERTS", "Leaves inserts out.");
    toggle(grammar, Toggles.Toggle.IGNOREUPDATES, "GETUPDATES", "Leaves updates out.");
    toggle(
        grammar,
        Toggles.Toggle.IGNOREDELETES,
        "GETDELETES",
        "Leaves deletes out, and TRUNCATE with them unless GETTRUNCATES is given.");
    return CarriedOver.common(grammar);
  }

  /** Defines the parameter that turns a toggle on, and the one that turns it off again. */
  static <B extends Builder> void toggle(
      Grammar<B> grammar, Toggles.Toggle toggle, String off, String description) {
    String on = toggle.name();
    grammar.family(
        on + " | " + off,
        "Positional. " + description,
        List.of(on, off),
        name ->
            (words, builder) -> builder.toggles = builder.toggles.with(toggle, name.equals(on)));
  }

  private static <B extends Builder> Grammar.Parser<B> login(String clause) {
    return (words, builder) -> {
      if (clause.equals("TARGETDB") && words.accept("LIBFILE")) {
        throw words.error(
            "pgtrail loads no handlers.",
            "Write TARGETKAFKA or TARGETFILE in its place: see docs/events.md.");
      }
      builder.login = builder.login.with(clause, words).amend(words);
    };
  }

  private static void groupName(Words words, Builder builder) {
    String name = words.word("the group's name");
    if (!name.equalsIgnoreCase(builder.group)) {
      throw words.error(
          "the file is for " + name + ", but the group is " + builder.group + ".",
          "Correct the name.");
    }
  }

  private static void setEnvironment(Words words, Builder builder) {
    words.confidential();
    boolean bracketed = words.accept('(');
    String name = words.word("a variable's name", "=()");
    words.confine(limits -> limits.requireVariable(name));
    words.expect('=');
    builder.environment.put(name, words.word("a value", ")"));
    if (bracketed) {
      words.expect(')');
    }
  }

  /** Leaves out the environment, which may hold a password. */
  @Override
  public String toString() {
    return "CommonParameters[" + start.file() + "]";
  }
}
