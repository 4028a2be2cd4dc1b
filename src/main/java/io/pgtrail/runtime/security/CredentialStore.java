package io.pgtrail.runtime.security;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Spelling;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import javax.crypto.AEADBadTagException;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * Database logins under aliases, encrypted with AES-256-GCM in a file that only its owner can read.
 *
 * <p>The key is a second such file, which PGTRAIL_KEY_FILE can put outside the home and its
 * backups. It is on disk before anything is encrypted with it. A change replaces the store whole,
 * under a lock, so a crash leaves the old store or the new.
 */
public final class CredentialStore {
  /** Domains that begin so hold pairings, and no logins. */
  public static final String RESERVED = "pgtrail.";

  private static final int VERSION = 2;
  private static final int KEY_BYTES = 32;
  private static final int NONCE_BYTES = 12;
  private static final int TAG_BITS = 128;

  /** A login. The address may be a URL with a password in it. */
  public record Credential(
      String domain,
      String alias,
      String address,
      @Nullable String password,
      @Nullable PasswordSource passwordSource) {
    public Credential(String domain, String alias, String address, @Nullable String password) {
      this(domain, alias, address, password, null);
    }

    public boolean isNamed(String otherDomain, String otherAlias) {
      return domain.equalsIgnoreCase(otherDomain) && alias.equalsIgnoreCase(otherAlias);
    }

    @Override
    public String toString() {
      return "Credential[" + alias + "]";
    }
  }

  /** The file as it is stored. */
  public record Envelope(int version, byte[] nonce, byte[] ciphertext) {}

  /** What the file holds once it is decrypted. */
  public record Contents(int version, List<Credential> credentials) {}

  private final Path directory;
  private final Path file;
  private final Path keyFile;

  public CredentialStore(Home home) {
    directory = home.resolve("dircrd");
    file = directory.resolve("credentials");
    keyFile = home.resolve(home.environment().getOrDefault("PGTRAIL_KEY_FILE", "dircrd/key"));
  }

  public boolean exists() {
    return Files.exists(file);
  }

  /** Creates an empty store; false if there is one already. */
  public boolean create() throws IOException {
    try (ExclusiveLock lock = lock()) {
      if (exists()) {
        return false;
      }
      Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwx------"));
      if (!Files.exists(keyFile)) {
        DurableFiles.publish(keyFile, random(KEY_BYTES), DurableFiles.OWNER_ONLY);
      }
      write(List.of());
      return true;
    }
  }

  public List<Credential> all() throws IOException {
    Envelope envelope = Json.read(file, Envelope.class, VERSION);
    if (envelope == null) {
      throw new Fault(
          Code.CREDENTIALS,
          "There is no credential store in " + directory + ".",
          "Create it with ADD CREDENTIALSTORE, then ALTER CREDENTIALSTORE ADD USER user@host:port/db PASSWORD p ALIAS a.");
    }
    requireOwnerOnly(file);
    byte[] clear = crypt(Cipher.DECRYPT_MODE, envelope.nonce(), envelope.ciphertext());
    return Json.decode(clear, Contents.class, VERSION, file).credentials();
  }

  public List<Credential> logins() throws IOException {
    return all().stream().filter(credential -> !credential.domain().startsWith(RESERVED)).toList();
  }

  public Credential require(String domain, String alias) throws IOException {
    List<Credential> logins = logins();
    for (Credential login : logins) {
      if (login.isNamed(domain, alias)) {
        return login;
      }
    }
    throw new Fault(
        Code.CREDENTIALS,
        "The credential store has no alias " + alias + " in domain " + domain + ".",
        Spelling.suggestion(alias, logins.stream().map(Credential::alias).toList())
            + "INFO CREDENTIALSTORE lists the aliases; ALTER CREDENTIALSTORE ADD USER adds one.");
  }

  /** Returns the entries of one of pgtrail's own domains, or none if there is no store. */
  public List<Credential> in(String domain) throws IOException {
    return exists()
        ? all().stream().filter(entry -> entry.domain().equals(domain)).toList()
        : List.of();
  }

  public @Nullable Credential find(String domain, String alias) throws IOException {
    return in(domain).stream().filter(entry -> entry.isNamed(domain, alias)).findAny().orElse(null);
  }

  /** Replaces an entry of that name, and creates the store if need be. */
  public void put(Credential entry) throws IOException {
    create();
    update(
        all -> {
          all.removeIf(other -> other.isNamed(entry.domain(), entry.alias()));
          all.add(entry);
        });
  }

  public void remove(String domain, String alias) throws IOException {
    update(all -> all.removeIf(entry -> entry.isNamed(domain, alias)));
  }

  /** Lets {@code change} edit the list, with other processes kept out. */
  public void update(Consumer<List<Credential>> change) throws IOException {
    try (ExclusiveLock lock = lock()) {
      List<Credential> credentials = new ArrayList<>(all());
      change.accept(credentials);
      write(credentials);
    }
  }

  private void write(List<Credential> credentials) throws IOException {
    byte[] nonce = random(NONCE_BYTES);
    byte[] ciphertext =
        crypt(Cipher.ENCRYPT_MODE, nonce, Json.encode(new Contents(VERSION, credentials)));
    DurableFiles.publish(
        file, Json.encode(new Envelope(VERSION, nonce, ciphertext)), DurableFiles.OWNER_ONLY);
  }

  private byte[] crypt(int mode, byte[] nonce, byte[] input) throws IOException {
    String remedy =
        "Put the right key back, or set PGTRAIL_KEY_FILE. If it is lost, remove %s and add the aliases again."
            .formatted(file);
    if (!Files.exists(keyFile) || Files.size(keyFile) != KEY_BYTES) {
      throw new Fault(
          Code.CREDENTIALS,
          "The credential store's key %s is missing, or is not %s bytes long."
              .formatted(keyFile, KEY_BYTES),
          remedy);
    }
    requireOwnerOnly(keyFile);
    try {
      Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
      cipher.init(
          mode,
          new SecretKeySpec(Files.readAllBytes(keyFile), "AES"),
          new GCMParameterSpec(TAG_BITS, nonce));
      return cipher.doFinal(input);
    } catch (AEADBadTagException e) {
      throw new Fault(
          Code.CREDENTIALS,
          file + " does not open with the key " + keyFile + ", or is damaged.",
          remedy,
          e);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("AES-GCM is not available", e);
    }
  }

  private static void requireOwnerOnly(Path secret) throws IOException {
    if (Files.getPosixFilePermissions(secret).stream()
        .anyMatch(permission -> !permission.name().startsWith("OWNER"))) {
      throw new Fault(
          Code.CREDENTIALS,
          secret + " is open to other users.",
          "Run chmod 600 on it, and consider changing the passwords.");
    }
  }

  private ExclusiveLock lock() throws IOException {
    ExclusiveLock lock =
        ExclusiveLock.tryAcquire(directory.resolve("lock"), Duration.ofSeconds(10));
    if (lock == null) {
      throw new Fault(
          Code.CREDENTIALS,
          "Another process keeps the credential store locked.",
          "Try again when it has finished.");
    }
    return lock;
  }

  public static byte[] random(int length) {
    byte[] bytes = new byte[length];
    Randomness.SECURE.nextBytes(bytes);
    return bytes;
  }

  /** This holder is separate, so that only a writer pays for starting the generator. */
  private static final class Randomness {
    static final SecureRandom SECURE = new SecureRandom();
  }
}
