package io.pgtrail.command;

import io.pgtrail.config.syntax.Words;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * An entry of the command table. HELP, completion and the manual are generated from it.
 *
 * @param name one or two keywords
 * @param arguments the syntax of what follows the name
 * @param policy applies unless the arguments select one of the variants
 * @param reset runs before the parser, and so even if the arguments are malformed
 */
public record Command(
    String name,
    String arguments,
    String description,
    Policy policy,
    List<Variant> variants,
    Action reset,
    Parser parser) {

  /** Reads the arguments. It gets no session, so that a syntax error cannot change anything. */
  @FunctionalInterface
  public interface Parser {
    Action parse(Words words);
  }

  /** The work that the arguments ask for. It runs only if the parser has left no words over. */
  @FunctionalInterface
  public interface Action {
    Action NOTHING = session -> {};

    void run(Session session) throws IOException;
  }

  /**
   * A use of the command that has a policy of its own, such as STATS with RESET.
   *
   * @param title the subject of the message that refuses it to another host
   * @param isSelectedBy must parse the arguments with the parser's own code, or some spelling could
   *     be run under the wrong policy
   */
  public record Variant(String title, Predicate<Words> isSelectedBy, Policy policy) {}

  public Command(String name, String arguments, String description, Policy policy, Parser parser) {
    this(name, arguments, description, policy, List.of(), Action.NOTHING, parser);
  }

  /** Returns this command with one more {@link Variant}. */
  public Command when(String title, Predicate<Words> isSelectedBy, Policy other) {
    List<Variant> all = new ArrayList<>(variants);
    all.add(new Variant(title, isSelectedBy, other));
    return new Command(name, arguments, description, policy, List.copyOf(all), reset, parser);
  }

  public Command withReset(Action action) {
    return new Command(name, arguments, description, policy, variants, action, parser);
  }

  public String syntax() {
    return (name + " " + arguments).strip();
  }
}
