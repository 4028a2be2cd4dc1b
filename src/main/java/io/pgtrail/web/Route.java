package io.pgtrail.web;

import static java.util.Objects.requireNonNull;

import io.pgtrail.command.RemoteUser;
import io.pgtrail.runtime.security.Users;
import java.io.IOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One operation of the API. Both the server and the OpenAPI description are built from it.
 *
 * @param path relative to the API's root; {@code {name}} stands for one segment
 * @param role the role that it requires; null for the login route
 * @param body the type of the request's body; null if it has none
 * @param result the type of the response, or of each line of a stream; null for text
 */
record Route(
    String method,
    String path,
    Users.@Nullable Role role,
    String summary,
    @Nullable Class<? extends Record> body,
    @Nullable Class<?> result,
    String mediaType,
    Action action) {
  static final String ROOT = "/api/v1";

  /** An authenticated request. Only the login route has no session. */
  record Call(Exchange exchange, String name, Authenticator.@Nullable WebSession session) {
    Authenticator.WebSession login() {
      return requireNonNull(session);
    }

    RemoteUser remoteUser() {
      return new RemoteUser(login().account.user(), exchange.client());
    }
  }

  /** Returns the value to send as JSON, or null if it has sent the response itself. */
  @FunctionalInterface
  interface Action {
    @Nullable Object run(Call call) throws IOException;
  }

  /** An {@link Action} that takes the request's parsed body. */
  @FunctionalInterface
  interface BodyAction<B> {
    @Nullable Object run(Call call, B body) throws IOException;
  }

  static Route of(
      String methodAndPath,
      Users.@Nullable Role role,
      String summary,
      @Nullable Class<?> result,
      Action action) {
    String[] parts = methodAndPath.split(" ", 2);
    return new Route(parts[0], parts[1], role, summary, null, result, Exchange.JSON, action);
  }

  static <B extends Record> Route of(
      String methodAndPath,
      Users.@Nullable Role role,
      String summary,
      Class<B> body,
      Class<?> result,
      BodyAction<B> action) {
    String[] parts = methodAndPath.split(" ", 2);
    Action withBody = call -> action.run(call, call.exchange().body(body));
    return new Route(parts[0], parts[1], role, summary, body, result, Exchange.JSON, withBody);
  }

  Route answering(String type) {
    return new Route(method, path, role, summary, body, result, type, action);
  }

  /** Returns the {@code {name}} segment, or "" without one, or null for another route. */
  @Nullable String match(Exchange request) {
    Matcher matcher =
        Pattern.compile(Pattern.quote(ROOT + path).replace("{name}", "\\E([^/]+)\\Q"))
            .matcher(request.path());
    if (!method.equals(request.method()) || !matcher.matches()) {
      return null;
    }
    return matcher.groupCount() == 0 ? "" : matcher.group(1);
  }
}
