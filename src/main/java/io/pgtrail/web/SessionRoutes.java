package io.pgtrail.web;

import io.pgtrail.command.Session;
import io.pgtrail.command.output.Relay;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.Release;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.security.Users;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The routes that log in, log out and run commands. */
record SessionRoutes(Home home, Authenticator authenticator, @Nullable String deployment) {
  /** A login request. If both it and WEBPORT name a deployment, the two must match. */
  public record Credentials(String user, String password, @Nullable String deployment) {
    @Override
    public String toString() {
      return "Credentials";
    }
  }

  /** Who is logged in, and where. */
  public record Who(String user, Users.Role role, @Nullable String deployment, String version) {}

  /** Lines for the shell, and the answer to a command that asks for a password. */
  public record Script(String commands, @Nullable String password) {
    @Override
    public String toString() {
      return "Script";
    }
  }

  private static final String LINES = "application/x-ndjson";

  List<Route> routes() {
    return List.of(
        Route.of(
            "POST /session",
            null,
            "Logs in, and sets a cookie that the other routes take in place of the basic scheme.",
            Credentials.class,
            Who.class,
            this::logIn),
        Route.of(
            "GET /session",
            Users.Role.VIEWER,
            "Who is logged in.",
            Who.class,
            call -> who(call.remoteUser().user())),
        Route.of(
            "DELETE /session",
            Users.Role.VIEWER,
            "Logs out.",
            Who.class,
            call -> {
              authenticator.logOut(call.login());
              return who(call.remoteUser().user());
            }),
        Route.of(
                "POST /commands",
                Users.Role.VIEWER,
                "Runs commands of the shell; for a viewer, those that only look. Each line of the answer is an item, and each command has an END.",
                Script.class,
                Relay.Item.class,
                this::run)
            .answering(LINES));
  }

  private Who logIn(Route.Call call, Credentials given) throws IOException {
    Users.User user = authenticator.logIn(call.exchange(), given.user(), given.password());
    if (deployment != null
        && given.deployment() != null
        && !deployment.equalsIgnoreCase(given.deployment())) {
      throw new Fault(
          Code.BAD_COMMAND,
          "This Manager's deployment is " + deployment + ".",
          "Check the address, or correct DEPLOYMENT.");
    }
    return who(user);
  }

  private Who who(Users.User user) {
    return new Who(user.name(), user.role(), deployment, Release.version());
  }

  private @Nullable Object run(Route.Call call, Script script) throws IOException {
    Authenticator.WebSession session = call.login();
    synchronized (session) {
      if (session.shell == null) {
        session.shell = new Session(home, session.relay, session, call.remoteUser());
      }
      try (OutputStream out = call.exchange().stream(LINES)) {
        session.promptedPassword = script.password();
        session.relay.to(out);
        session.shell.runAll(script.commands().lines().iterator());
      } finally {
        session.promptedPassword = null;
        session.relay.to(OutputStream.nullOutputStream());
      }
    }
    return null;
  }
}
