package io.pgtrail.command;

import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Fault;
import java.io.IOException;

/**
 * A command line, resolved to its command and to the policy that its arguments select.
 *
 * @param title the title of the selected variant, or else the command's name
 * @param arguments the words after the command's name
 */
public record Invocation(Command command, String title, Policy policy, Words arguments) {

  /** Throws if the text does not begin with a command. */
  public static Invocation of(String text) {
    Words arguments = Words.ofCommand(text);
    Command command = CommandTable.find(arguments);
    for (Command.Variant variant : command.variants()) {
      if (selects(text, variant)) {
        return new Invocation(command, variant.title(), variant.policy(), arguments);
      }
    }
    return new Invocation(command, command.name(), command.policy(), arguments);
  }

  private static boolean selects(String text, Command.Variant variant) {
    Words arguments = Words.ofCommand(text);
    CommandTable.find(arguments);
    try {
      return variant.isSelectedBy().test(arguments);
    } catch (Fault syntaxError) {
      // The command's parser meets the same error, so the command does not run.
      return false;
    }
  }

  void run(Session session) throws IOException {
    if (policy.content() == Policy.Content.SECRET) {
      arguments.confidential();
    }
    command.reset().run(session);
    Command.Action action = command.parser().parse(arguments);
    arguments.end();
    action.run(session);
  }

  /** Leaves out the arguments, which may hold a password. */
  @Override
  public String toString() {
    return title;
  }
}
