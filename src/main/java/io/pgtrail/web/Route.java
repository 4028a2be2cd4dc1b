package io.pgtrail.web;

import static java.util.Objects.requireNonNull;

import io.pgtrail.command.RemoteUser;
import io.pgtrail.runtime.security.Users;
import java.io.IOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One operation of the API. Serving it and describing it both go by this.
 *
 * @param path under the API's root; {@code {name}} stands for one segment
 * @param role null for the one that logs in
 * @param body null if it takes none
 * @param result the record that it answers with, or that each line of a stream is; null for text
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

  /** A request that has been admitted. */
  record Call(Exchange exchange, String name, Authenticator.@Nullable WebSession session) {
    Authenticator.WebSession login() {
      return requireNonNull(session);
    }

    RemoteUser remoteUser() {
      return new RemoteUser(login().account.user(), exchange.client());
    }
  }

  /** Returns what is to be sent as JSON, or null if it has answered by itself. */
  @FunctionalInterface
  interface Action {
    @Nullable Object run(Call call) throws IOException;
  }

  /** The same, given the request's body. */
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
    Route plain =
        of(
            methodAndPath,
            role,
            summary,
            result,
            call -> action.run(call, call.exchange().body(body)));
    return new Route(
        plain.method, plain.path, role, summary, body, result, Exchange.JSON, plain.action);
  }

  Route answering(String type) {
    return new Route(method, path, role, summary, body, result, type, action);
  }

  /** What stands for {@code {name}}, or empty; null if the path is another. */
  @Nullable String match(String requested) {
    Matcher matcher =
        Pattern.compile(Pattern.quote(ROOT + path).replace("{name}", "\\E([^/]+)\\Q"))
            .matcher(requested);
    return !matcher.matches() ? null : matcher.groupCount() == 0 ? "" : matcher.group(1);
  }
}
