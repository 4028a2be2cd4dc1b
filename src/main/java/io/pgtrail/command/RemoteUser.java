package io.pgtrail.command;

import io.pgtrail.config.syntax.Confinement;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.security.Users;

/**
 * A user whose commands arrive through the API, limited by the user's role and by {@link
 * Confinement}.
 */
public record RemoteUser(Users.User user, String address) {

  /** Throws unless the command's declared access allows this user to run it. */
  public void authorize(Invocation invocation) {
    Policy.Access access = invocation.policy().access();
    if (access == Policy.Access.HOST_ONLY) {
      throw Confinement.refuse(invocation.title());
    }
    if (access != Policy.Access.READ) {
      requireOperator(invocation.command().name());
    }
  }

  public void requireOperator(String what) {
    if (user.role() != Users.Role.OPERATOR) {
      throw new Fault(
          Code.NOT_ALLOWED,
          user.name() + " is a viewer, and " + what + " takes an operator.",
          "Log in as one.");
    }
  }

  /** The audit log names the user in this form. */
  @Override
  public String toString() {
    return user.name() + " at " + address;
  }
}
