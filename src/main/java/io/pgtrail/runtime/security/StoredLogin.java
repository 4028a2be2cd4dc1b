package io.pgtrail.runtime.security;

import io.pgtrail.model.Fault;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.security.CredentialStore.Credential;
import java.io.IOException;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * An alias of the credential store, which is read again for each connection.
 *
 * @param first the entry as it was when the process read it first
 * @param completion adds to an address the server that a data source names
 * @param defaults the variables for what the address leaves out
 */
record StoredLogin(
    Home home, Credential first, UnaryOperator<String> completion, Map<String, String> defaults)
    implements Endpoint.Store {
  Endpoint endpoint() {
    return endpointOf(first, first.password()).keptIn(this);
  }

  @Override
  public Endpoint read() {
    Credential now = latest();
    Endpoint endpoint = endpointOf(now, now.password());
    return now.passwordSource() == null
        ? endpoint
        : endpointOf(now, now.passwordSource().read(home, now.alias(), endpoint));
  }

  /**
   * A running group goes on with the login that it has, if the alias is gone or the store cannot be
   * read.
   */
  Credential latest() {
    try {
      return new CredentialStore(home).require(first.domain(), first.alias());
    } catch (IOException | Fault unreadable) {
      return first;
    }
  }

  private Endpoint endpointOf(Credential credential, @Nullable String password) {
    return Endpoint.parse(completion.apply(credential.address()), password, defaults);
  }

  /** Leaves out the variables, which may hold a password. */
  @Override
  public String toString() {
    return first.toString();
  }
}
