package io.pgtrail.command;

import io.pgtrail.config.syntax.Words;
import java.io.IOException;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * An entry of the command table. HELP, completion and the manual are generated from it.
 *
 * @param name one or two keywords
 * @param arguments the syntax of what follows the name
 * @param policy applies unless the arguments select one of the variants
 */
public record Command(
    String name,
    String arguments,
    String description,
    Policy policy,
    List<Variant> variants,
    Handler handler) {

  /** A handler parses all arguments before it acts, so that a syntax error changes nothing. */
  @FunctionalInterface
  public interface Handler {
    void run(Words words, Session session) throws IOException;
  }

  /**
   * A use of the command that has a policy of its own, such as STATS with RESET.
   *
   * @param title the subject of the message that refuses it to another host
   * @param isSelectedBy must parse the arguments with the handler's own code, or some spelling
   *     could reach the handler under the wrong policy
   */
  public record Variant(String title, Predicate<Words> isSelectedBy, Policy policy) {}

  public Command(
      String name, String arguments, String description, Policy policy, Handler handler) {
    this(name, arguments, description, policy, List.of(), handler);
  }

  /** Returns this command with one more {@link Variant}. */
  public Command when(String title, Predicate<Words> isSelectedBy, Policy other) {
    return new Command(
        name,
        arguments,
        description,
        policy,
        Stream.concat(variants.stream(), Stream.of(new Variant(title, isSelectedBy, other)))
            .toList(),
        handler);
  }

  public String syntax() {
    return (name + " " + arguments).strip();
  }
}
