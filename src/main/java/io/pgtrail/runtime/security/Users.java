package io.pgtrail.runtime.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.security.CredentialStore.Credential;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * Who may use the API and the console. Only a slow hash of each password is kept, in the credential
 * store.
 */
public final class Users {
  private static final String DOMAIN = CredentialStore.RESERVED + "user";
  private static final String ALGORITHM = "PBKDF2WithHmacSHA256";
  private static final int ROUNDS = 600_000;

  /** Each may do all that those before it may. */
  public enum Role {
    VIEWER,
    OPERATOR
  }

  /** A user, without the password. */
  public record User(String name, Role role) {}

  /** A user as stored. It is equal to an earlier one only while the password and the role stay. */
  public record Account(User user, String hash) {
    /** For a name that nobody has, so that a refusal takes as long. */
    public static final Account NOBODY =
        new Account(new User("", Role.VIEWER), ALGORITHM + "$" + ROUNDS + "$00$");

    public boolean hasPassword(String password) {
      String[] parts = hash.split("\\$", -1);
      return MessageDigest.isEqual(
          hash.getBytes(UTF_8),
          Users.hash(password, Integer.parseInt(parts[1]), HexFormat.of().parseHex(parts[2]))
              .getBytes(UTF_8));
    }

    @Override
    public String toString() {
      return user.toString();
    }
  }

  private final CredentialStore store;

  public Users(Home home) {
    store = new CredentialStore(home);
  }

  /** Replaces one of that name. */
  public User put(String name, Role role, String password) throws IOException {
    if (!name.matches("[\\w.@-]{1,64}") || password.isEmpty()) {
      throw new Fault(
          Code.BAD_COMMAND,
          "A user needs a password, and a name of up to 64 letters, digits and . _ - @.",
          "Correct it, and try again.");
    }
    String hash = hash(password, ROUNDS, CredentialStore.random(16));
    store.put(new Credential(DOMAIN, name, role.name(), hash));
    return new User(name, role);
  }

  public void delete(String name) throws IOException {
    if (find(name) == null) {
      throw new Fault(Code.CREDENTIALS, "There is no such user.", "INFO USER lists them.");
    }
    store.remove(DOMAIN, name);
  }

  public @Nullable Account find(String name) throws IOException {
    Credential stored = store.find(DOMAIN, name);
    return stored == null ? null : new Account(user(stored), requireNonNull(stored.password()));
  }

  public List<User> all() throws IOException {
    return store.in(DOMAIN).stream().map(Users::user).toList();
  }

  private static User user(Credential stored) {
    return new User(stored.alias(), Role.valueOf(stored.address()));
  }

  private static String hash(String password, int rounds, byte[] salt) {
    try {
      byte[] hash =
          SecretKeyFactory.getInstance(ALGORITHM)
              .generateSecret(new PBEKeySpec(password.toCharArray(), salt, rounds, 256))
              .getEncoded();
      HexFormat hex = HexFormat.of();
      return ALGORITHM + "$" + rounds + "$" + hex.formatHex(salt) + "$" + hex.formatHex(hash);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(ALGORITHM + " is not available", e);
    }
  }
}
