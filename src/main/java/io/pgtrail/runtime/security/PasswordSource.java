package io.pgtrail.runtime.security;

import io.pgtrail.config.syntax.Secrets;
import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.model.Code;
import io.pgtrail.model.Outage;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.runtime.concurrent.Program;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/**
 * Where a password is fetched from at each connection, as for a cloud's tokens or a secret manager.
 */
public record PasswordSource(Kind kind, String location) {
  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  /** These are called as the command calls them, and are stored so. */
  public enum Kind {
    PASSWORDCOMMAND,
    PASSWORDFILE
  }

  /**
   * Returns the first line of the output or the file. A failure is an outage, since the secret may
   * be there at the next try.
   */
  String read(Home home, String alias, Endpoint endpoint) {
    try {
      List<String> lines =
          kind == Kind.PASSWORDFILE
              ? TextInput.lines(home.resolve(location))
              : run(home, alias, endpoint).lines().toList();
      return lines.stream()
          .findFirst()
          .map(line -> line.replace("\uFEFF", ""))
          .filter(line -> !line.isEmpty())
          .orElseThrow(() -> failed(alias, "gives no password"));
    } catch (IOException e) {
      throw failed(alias, "cannot be read (" + home.resolve(location) + ")");
    }
  }

  private String run(Home home, String alias, Endpoint endpoint) throws IOException {
    Program.Result result =
        new Program(location, home.root(), endpoint.addressVariables()).run(TIMEOUT);
    if (result.failure() != null) {
      throw failed(alias, Secrets.mask(result.failure()));
    }
    return result.output();
  }

  private Outage failed(String alias, String how) {
    return new Outage(
        Code.CREDENTIALS,
        "The %s of alias %s %s.".formatted(kind, alias, how),
        "Mend that, or store another with ALTER CREDENTIALSTORE REPLACE USER.",
        null);
  }
}
