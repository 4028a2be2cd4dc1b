package io.pgtrail.command.catalog;

import io.pgtrail.admin.setup.ExtractAdmin;
import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
import io.pgtrail.command.Policy;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Role;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The commands that add, register and unregister Extracts. */
final class ExtractCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "REGISTER EXTRACT",
              "name [WITH DATABASE db] [PGPLUGINTYPE pgoutput] [, ADOPT | RESET]",
              "Creates the Extract's publications and its slot on the source. Capture begins at this moment. ADOPT takes over those that an Extract of this name has left on a lost host. RESET replaces a slot that cannot go on, which leaves a gap for VERIFY with REPAIR.",
              Policy.CHANGE,
              ExtractCommands::register),
          new Command(
              "UNREGISTER EXTRACT",
              "name [WITH DATABASE db]",
              "Drops the Extract's slot and its own publications.",
              Policy.TASK,
              ExtractCommands::unregister),
          new Command(
              "ADD EXTRACT",
              "name, {TRANLOG | EXTTRAILSOURCE path | SOURCEISTABLE} [, "
                  + Arguments.POSITION
                  + "] [, PARAMS file] [, DESC 'text']",
              "Creates an Extract, with EXTTRAILSOURCE a pump, or with SOURCEISTABLE a load into files. An Extract's BEGIN NOW keeps the point of its registration; one that was not registered registers at its first start.",
              Policy.CHANGE,
              ExtractCommands::add));

  private ExtractCommands() {}

  private static Action register(Words words) {
    GroupName name = Arguments.group(words);
    String database = null;
    ExtractAdmin.SlotOrigin origin = ExtractAdmin.SlotOrigin.NEW;
    while (!words.atEnd()) {
      if (origin == ExtractAdmin.SlotOrigin.NEW && words.peek().matches("(?i)ADOPT|RESET")) {
        origin = words.choice(ExtractAdmin.SlotOrigin.class);
      } else if (!words.accept("PGPLUGINTYPE")) {
        database = database(words);
      } else if (words.accept("test_decoding")) {
        words.note("pgoutput is the only decoder, and is used in place of test_decoding.");
      } else {
        words.expect("pgoutput");
      }
    }
    return register(name, database, origin);
  }

  private static Action register(
      GroupName name, @Nullable String database, ExtractAdmin.SlotOrigin origin) {
    return session -> {
      ExtractAdmin.Registered done = session.admin().extracts().register(name, database, origin);
      if (done == null) {
        session.show(
            Map.of("group", name),
            "EXTRACT " + name + " reads no slot, and needs no registration.");
      } else {
        session.show(
            done,
            "EXTRACT %s successfully registered with database %s at LSN %s."
                    .formatted(name, done.database(), done.lsn())
                + switch (origin) {
                  case NEW -> "";
                  case ADOPT ->
                      " It has adopted slot " + done.slot() + ". Add its Replicats with ADOPT.";
                  case RESET -> " START it, and then run VERIFY with REPAIR for each Replicat.";
                });
      }
    };
  }

  private static Action unregister(Words words) {
    GroupName name = Arguments.group(words);
    String database = words.atEnd() ? null : database(words);
    return session -> {
      boolean was = session.admin().extracts().unregister(name, database);
      session.show(
          Map.of("group", name, "changed", was),
          "EXTRACT " + name + (was ? " successfully unregistered." : " is not registered."));
    };
  }

  /** Returns null for DATABASE without a name, which scripts written for Oracle use. */
  private static @Nullable String database(Words words) {
    words.accept("WITH");
    words.expect("DATABASE");
    return words.atEnd() || words.peek().matches("(?i)PGPLUGINTYPE|ADOPT|RESET")
        ? null
        : words.word("a database");
  }

  private static Action add(Words words) {
    Arguments.NewGroupOptions options = new Arguments.NewGroupOptions(words);
    String input = null;
    boolean task = false;
    while (!words.atEnd()) {
      if (words.accept("EXTTRAILSOURCE")) {
        input = words.pathText("a trail, such as dirdat/aa");
      } else if (words.accept("SOURCEISTABLE")) {
        task = true;
      } else if (!options.accept(words)
          && words.acceptOneOf("TRANLOG", "INTEGRATED", "EOF") == null) {
        words.end();
      }
    }
    Role role =
        task ? new Role.LoadExtract() : input == null ? new Role.Capture() : new Role.Pump(input);
    return session ->
        session.show(session.admin().extracts().add(options.build(), role), "EXTRACT added.");
  }
}
