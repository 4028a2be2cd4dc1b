package io.pgtrail.cli;

import io.pgtrail.config.syntax.Confinement;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.security.Users;
import java.util.regex.Pattern;

/**
 * A user whose commands come through the API. They are the shell's own, within the user's role and
 * the {@link Confinement}.
 */
public record Visitor(Users.User user, String address) {
  /** They run a program, read a file of commands, or give out or take a way in. */
  private static final Pattern LOCAL_ONLY =
      Pattern.compile("SHELL|OBEY|EDIT PARAMS|CONNECT|DISCONNECT|(ADD|DELETE) (USER|PEER)");

  public void admit(String command, String text) {
    if (LOCAL_ONLY.matcher(command).matches()) {
      throw Confinement.refuse(command);
    }
    if ((command.matches("STOP|KILL|RESTART")
            || (command.startsWith("SEND") && text.matches("(?is).*STOP\\b.*")))
        && text.matches("(?is).*\\b(MANAGER|MGR)\\b.*")) {
      throw Confinement.refuse("Ending Manager, which serves this connection,");
    }
    if (user.role() == Users.Role.VIEWER && !Session.isOnlyLooking(command, text)) {
      throw new Fault(
          Code.NOT_ALLOWED,
          user.name() + " is a viewer, and " + command + " takes an operator.",
          "Log in as one.");
    }
  }

  /** For the audit. */
  @Override
  public String toString() {
    return user.name() + " at " + address;
  }
}
