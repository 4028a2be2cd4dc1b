package io.pgtrail.command.catalog;

import io.pgtrail.admin.setup.TrandataAdmin;
import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.config.syntax.NamePattern;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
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
              words -> add(words.tablePattern(), words)),
          new Command(
              "INFO TRANDATA",
              "schema.table",
              "Shows the tables' replica identities.",
              Policy.QUERY,
              words -> info(words.tablePattern())),
          new Command(
              "DELETE TRANDATA",
              "schema.table",
              "Goes back to REPLICA IDENTITY DEFAULT, unless the updates of a published table would then fail.",
              Policy.REMOVAL,
              words -> delete(words.tablePattern(), words)),
          new Command(
              "ADD SCHEMATRANDATA",
              "schema [ALLCOLS]",
              "ADD TRANDATA for all tables that a schema has now.",
              Policy.CHANGE,
              words -> add(schema(words), words)),
          new Command(
              "INFO SCHEMATRANDATA",
              "schema",
              "INFO TRANDATA for them.",
              Policy.QUERY,
              words -> info(schema(words))),
          new Command(
              "DELETE SCHEMATRANDATA",
              "schema",
              "DELETE TRANDATA for them.",
              Policy.REMOVAL,
              words -> delete(schema(words), words)));

  private TrandataCommands() {}

  private static TablePattern schema(Words words) {
    NamePattern first = words.name();
    return words.accept('.')
        ? new TablePattern(first, words.name(), NamePattern.ANY)
        : new TablePattern(NamePattern.ANY, first, NamePattern.ANY);
  }

  private static Action add(TablePattern tables, Words words) {
    boolean allColumns = words.accept("ALLCOLS");
    return session ->
        session
            .admin()
            .trandata()
            .add(tables, allColumns, identity -> showChange(session, identity));
  }

  private static Action delete(TablePattern tables, Words words) {
    words.accept("ALLCOLS");
    return session ->
        session.admin().trandata().delete(tables, identity -> showChange(session, identity));
  }

  private static Action info(TablePattern tables) {
    return session -> {
      for (TrandataAdmin.Identity identity : session.admin().trandata().info(tables)) {
        session.show(
            identity, logging(identity) + " with REPLICA IDENTITY set to " + identity.after());
      }
    };
  }

  private static void showChange(Session session, TrandataAdmin.Identity identity) {
    String change =
        identity.before() == identity.after() ? "not changed" : "changed to " + identity.after();
    session.show(
        identity,
        logging(identity) + ". REPLICA IDENTITY was " + identity.before() + " and is " + change);
  }

  private static String logging(TrandataAdmin.Identity identity) {
    String state = identity.usable() ? "enabled" : "disabled";
    return "Logging of supplemental log data is " + state + " for table " + identity.table();
  }
}
