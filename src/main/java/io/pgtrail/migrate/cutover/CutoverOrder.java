package io.pgtrail.migrate.cutover;

import io.pgtrail.config.syntax.Secrets;
import io.pgtrail.postgres.Sql;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What a cutover is asked to do.
 *
 * @param hook the command line that holds and repoints the clients; null if the operator does that
 * @param timeout the limit for each call of the hook, and for each wait while the application is
 *     stopped
 * @param isForced whether it switches to a target that is less protected, and brings data again
 *     after an earlier switch
 */
public record CutoverOrder(
    boolean fences, boolean reverses, @Nullable String hook, Duration timeout, boolean isForced) {
  public static final Duration USUAL_TIMEOUT = Duration.ofSeconds(30);

  /**
   * Returns the options as the command has them, without a password that the hook's line may hold.
   */
  public String options() {
    return (fences ? ", FENCE" : "")
        + (reverses ? ", REVERSE" : "")
        + (hook == null ? "" : ", HOOK " + Sql.literal(Secrets.mask(hook)))
        + (timeout.equals(USUAL_TIMEOUT) ? "" : ", TIMEOUT " + timeout.toSeconds())
        + (isForced ? " !" : "");
  }

  /**
   * Whether the source is known to be idle from the fence on, so that no time is spent on watching
   * it.
   */
  boolean holdsAllClients() {
    return fences && hook != null;
  }
}
