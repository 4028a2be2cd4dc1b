package io.pgtrail.command.catalog;

import io.pgtrail.admin.setup.TrandataAdmin;
import io.pgtrail.command.Command;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.config.syntax.NamePattern;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import java.io.IOException;
import java.util.List;

/** The TRANDATA commands, which is GoldenGate's name for setting replica identities. */
final class TrandataCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "ADD TRANDATA",
              "schema.table [ALLCOLS]",
              "Gives tables a replica identity: the primary key, or FULL without one or with ALLCOLS. Never weakens one.",
              Policy.CHANGE,
              (words, session) -> add(words.tablePattern(), words, session)),
          new Command(
              "INFO TRANDATA",
              "schema.table",
              "Shows the tables' replica identities.",
              Policy.QUERY,
              (words, session) -> info(words.tablePattern(), words, session)),
          new Command(
              "DELETE TRANDATA",
              "schema.table",
              "Goes back to REPLICA IDENTITY DEFAULT, unless the updates of a published table would then fail.",
              Policy.REMOVAL,
              (words, session) -> delete(words.tablePattern(), words, session)),
          new Command(
              "ADD SCHEMATRANDATA",
              "schema [ALLCOLS]",
              "ADD TRANDATA for all tables that a schema has now.",
              Policy.CHANGE,
              (words, session) -> add(schema(words), words, session)),
          new Command(
              "INFO SCHEMATRANDATA",
              "schema",
              "INFO TRANDATA for them.",
              Policy.QUERY,
              (words, session) -> info(schema(words), words, session)),
          new Command(
              "DELETE SCHEMATRANDATA",
              "schema",
              "DELETE TRANDATA for them.",
              Policy.REMOVAL,
              (words, session) -> delete(schema(words), words, session)));

  private TrandataCommands() {}

  private static TablePattern schema(Words words) {
    NamePattern first = words.name();
    return words.accept('.')
        ? new TablePattern(first, words.name(), NamePattern.ANY)
        : new TablePattern(NamePattern.ANY, first, NamePattern.ANY);
  }

  private static void add(TablePattern tables, Words words, Session session) throws IOException {
    boolean allColumns = words.accept("ALLCOLS");
    words.end();
    session.admin().trandata().add(tables, allColumns, identity -> showChange(session, identity));
  }

  private static void delete(TablePattern tables, Words words, Session session) throws IOException {
    words.accept("ALLCOLS");
    words.end();
    session.admin().trandata().delete(tables, identity -> showChange(session, identity));
  }

  private static void info(TablePattern tables, Words words, Session session) throws IOException {
    words.end();
    session
        .admin()
        .trandata()
        .info(tables)
        .forEach(
            identity ->
                session
                    .output()
                    .show(
                        identity,
                        logging(identity) + " with REPLICA IDENTITY set to " + identity.after()));
  }

  private static void showChange(Session session, TrandataAdmin.Identity identity) {
    session
        .output()
        .show(
            identity,
            logging(identity)
                + ". REPLICA IDENTITY was "
                + identity.before()
                + (identity.before() == identity.after()
                    ? " and is not changed"
                    : " and is changed to " + identity.after()));
  }

  private static String logging(TrandataAdmin.Identity identity) {
    return "Logging of supplemental log data is "
        + (identity.usable() ? "enabled" : "disabled")
        + " for table "
        + identity.table();
  }
}
