package io.pgtrail.admin.setup;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.Login;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.login.Address;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.security.CredentialStore;
import io.pgtrail.runtime.security.PasswordSource;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The credential store's commands. Nothing that they return holds a secret. */
public record CredentialAdmin(Home home, CredentialStore store) {
  /** An alias, and where it logs in to. */
  public record Alias(String domain, String alias, String login) {}

  /** False if there was one already. */
  public boolean createStore() throws IOException {
    return store.create();
  }

  /** Without an alias, the user's name serves as one. */
  public Alias put(
      String address,
      @Nullable String password,
      @Nullable PasswordSource passwordSource,
      @Nullable String alias,
      String domain,
      boolean replace)
      throws IOException {
    if (domain.toLowerCase(Locale.ROOT).startsWith(CredentialStore.RESERVED)) {
      throw new Fault(
          Code.CREDENTIALS,
          "Domains that begin with " + CredentialStore.RESERVED + " are pgtrail's own.",
          "Choose another.");
    }
    String user = Endpoint.parse(address, password, home.environment()).user();
    CredentialStore.Credential credential =
        new CredentialStore.Credential(
            domain, requireNonNullElse(alias, user), address, password, passwordSource);
    store.create();
    store.update(
        credentials -> {
          boolean existed =
              credentials.removeIf(other -> other.isNamed(domain, credential.alias()));
          if (existed && !replace) {
            throw new Fault(
                Code.CREDENTIALS,
                "The alias " + credential.alias() + " exists already in domain " + domain + ".",
                "Use ALTER CREDENTIALSTORE REPLACE USER to change it.");
          }
          credentials.add(credential);
        });
    return describe(credential);
  }

  /** Without an alias, the user's name is taken for it. */
  public Alias delete(String address, @Nullable String alias, String domain) throws IOException {
    CredentialStore.Credential doomed =
        store.require(
            domain,
            alias != null ? alias : Endpoint.parse(address, null, home.environment()).user());
    store.update(credentials -> credentials.remove(doomed));
    return describe(doomed);
  }

  /** Lists the aliases of a domain, or of all domains if none is given. */
  public List<Alias> list(@Nullable String domain) throws IOException {
    return store.logins().stream()
        .filter(credential -> domain == null || credential.domain().equalsIgnoreCase(domain))
        .map(this::describe)
        .sorted(Comparator.comparing(Alias::domain).thenComparing(Alias::alias))
        .toList();
  }

  private Alias describe(CredentialStore.Credential credential) {
    Endpoint endpoint = Endpoint.parse(credential.address(), null, home.environment());
    String login =
        Address.namesServer(credential.address()) ? endpoint.toString() : endpoint.user();
    return new Alias(credential.domain(), credential.alias(), login);
  }

  /** Deletes an alias of the default domain, if the store has it. */
  public void deleteIfPresent(String alias) throws IOException {
    if (store.exists() && list(null).stream().anyMatch(each -> each.alias().equals(alias))) {
      delete("", alias, Login.DEFAULT_DOMAIN);
    }
  }
}
