package io.pgtrail.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.command.Prompts;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.Relay;
import io.pgtrail.model.Code;
import io.pgtrail.model.Notices;
import io.pgtrail.runtime.security.CredentialStore;
import io.pgtrail.runtime.security.Tls;
import io.pgtrail.runtime.security.Users;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * Authenticates requests, and is thread-safe. Sessions are kept in memory, and end after eight idle
 * hours or when the account changes. Failed logins cause an exponential backoff by address.
 */
final class Authenticator {
  private static final Duration IDLE = Duration.ofHours(8);
  private static final int MAX_SESSIONS = 1000;
  private static final int FREE_FAILURES = 5;
  private static final Duration MAX_WAIT = Duration.ofMinutes(5);

  /** A logged-in user. The shell is kept so that a DBLOGIN lasts from one request to the next. */
  static final class WebSession implements Prompts {
    final Users.Account account;
    final Relay relay = new Relay();
    private Instant used = Instant.now();
    @Nullable Session shell;
    @Nullable String promptedPassword;

    private WebSession(Users.Account account) {
      this.account = account;
    }

    @Override
    public @Nullable String password() {
      return promptedPassword;
    }
  }

  private record Failures(int count, Instant last) {
    Instant end() {
      return count < FREE_FAILURES
          ? last
          : last.plusSeconds(
              Math.min(MAX_WAIT.toSeconds(), 5L << Math.min(10, count - FREE_FAILURES)));
    }
  }

  private final Users users;
  private final Notices audit;
  private final Map<String, WebSession> sessions = new LinkedHashMap<>(16, 0.75f, true);
  private final Map<String, Failures> failures = new HashMap<>();

  /**
   * Caches verified passwords as salted fast hashes, so that a scraper does not cost a PBKDF2 hash
   * for each request.
   */
  private final Map<Users.Account, String> proven = new ConcurrentHashMap<>();

  private final String salt = newToken();

  /**
   * Allows one PBKDF2 hash at a time, so that guesses cannot use every core or outrun the backoff.
   */
  private final Semaphore hashing = new Semaphore(1, true);

  Authenticator(Users users, Notices audit) {
    this.users = users;
    this.audit = audit;
  }

  private static String newToken() {
    return HexFormat.of().formatHex(CredentialStore.random(32));
  }

  Users.User logIn(Exchange exchange, String name, String password) throws IOException {
    WebSession session = new WebSession(verify(exchange, name, password));
    String token = newToken();
    synchronized (sessions) {
      if (sessions.size() == MAX_SESSIONS) {
        sessions.remove(sessions.keySet().iterator().next());
      }
      sessions.put(token, session);
    }
    exchange.setCookie(token);
    return session.account.user();
  }

  void logOut(WebSession session) {
    synchronized (sessions) {
      sessions.values().remove(session);
    }
  }

  /** Authenticates by HTTP's basic scheme, or else by the session cookie. */
  WebSession authenticate(Exchange exchange) throws IOException {
    String header = requireNonNullElse(exchange.header("Authorization"), "");
    if (header.matches("(?i)Basic ([a-z0-9+/]{4})*+([a-z0-9+/]{2}==|[a-z0-9+/]{3}=)?")) {
      String[] nameAndPassword =
          new String(Base64.getDecoder().decode(header.substring("Basic ".length())), UTF_8)
              .split(":", 2);
      return new WebSession(
          verify(
              exchange, nameAndPassword[0], nameAndPassword.length == 2 ? nameAndPassword[1] : ""));
    }
    WebSession session;
    synchronized (sessions) {
      sessions.values().removeIf(each -> each.used.plus(IDLE).isBefore(Instant.now()));
      session = sessions.get(exchange.cookie());
      if (session != null) {
        session.used = Instant.now();
      }
    }
    if (session == null || !session.account.equals(users.find(session.account.user().name()))) {
      throw unknown(exchange, "There is no login, or it has ended.", "Log in.");
    }
    return session;
  }

  private Users.Account verify(Exchange exchange, String name, String password) throws IOException {
    requireNoBackoff(exchange);
    Users.Account account = requireNonNullElse(users.find(name), Users.Account.NOBODY);
    String quick = Tls.digest((salt + password).getBytes(UTF_8));
    if (quick.equals(proven.get(account))) {
      return account;
    }
    if (hashing.getQueueLength() > FREE_FAILURES) {
      throw mustWait(exchange, 1);
    }
    hashing.acquireUninterruptibly();
    try {
      requireNoBackoff(exchange);
      if (account.hasPassword(password)) {
        proven.put(account, quick);
        return account;
      }
      countFailure(exchange.client());
    } finally {
      hashing.release();
    }
    // An unknown name is not logged, since it may be a password typed in the wrong field.
    String as = account.equals(Users.Account.NOBODY) ? "" : ", as " + account.user().name();
    audit.tell(Code.LOGIN_FAILED, "A login from " + exchange.client() + " failed" + as + ".");
    throw unknown(
        exchange,
        "The user or the password is wrong.",
        "ADD USER, in a shell on the Manager's host, sets them.");
  }

  private synchronized void countFailure(String client) {
    failures.values().removeIf(old -> old.end().plus(MAX_WAIT).isBefore(Instant.now()));
    failures.merge(
        client,
        new Failures(1, Instant.now()),
        (earlier, one) -> new Failures(earlier.count() + 1, one.last()));
  }

  private synchronized void requireNoBackoff(Exchange exchange) {
    Failures earlier = failures.get(exchange.client());
    if (earlier != null && earlier.end().isAfter(Instant.now())) {
      throw mustWait(exchange, 1 + Duration.between(Instant.now(), earlier.end()).toSeconds());
    }
  }

  private static HttpFault mustWait(Exchange exchange, long seconds) {
    exchange.setHeader("Retry-After", Long.toString(seconds));
    return new HttpFault(
        429,
        Code.NOT_LOGGED_IN,
        "There have been too many attempts to log in.",
        "Try again in " + seconds + " seconds.");
  }

  private static HttpFault unknown(Exchange exchange, String problem, String remedy) {
    // Browsers get no challenge, or they would show their own login dialog over the console.
    if (exchange.header("Sec-Fetch-Mode") == null) {
      exchange.setHeader("WWW-Authenticate", "Basic realm=\"pgtrail\", charset=\"UTF-8\"");
    }
    return new HttpFault(401, Code.NOT_LOGGED_IN, problem, remedy);
  }
}
