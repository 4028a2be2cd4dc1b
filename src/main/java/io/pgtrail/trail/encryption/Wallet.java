package io.pgtrail.trail.encryption;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.disk.Json;
import java.io.IOException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.GeneralSecurityException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import javax.crypto.Cipher;
import javax.crypto.SecretKey;
import javax.crypto.spec.SecretKeySpec;

/**
 * The master keys, in one file that only its owner can read. A key is on disk before any file uses
 * it, and none is ever removed, so every file stays readable. The newest wraps the keys of new
 * files.
 */
public final class Wallet {
  /** For a trail that belongs to no home. */
  public static final Wallet NONE =
      new Wallet(
          () -> {
            throw new Fault(
                Code.MASTER_KEY,
                "The trail is encrypted, and there is no wallet.",
                "Name its home with --home.");
          });

  private static final int VERSION = 1;
  private static final HexFormat HEX = HexFormat.of();

  /** Finds the wallet's directory when a key is needed. */
  @FunctionalInterface
  public interface Location {
    Path directory() throws IOException;
  }

  /** What may be shown of a master key. Versions count from 1. */
  public record MasterKey(int version, UUID id, Instant created) {}

  /** A master key with its secret, in hexadecimal. */
  public record Entry(UUID id, Instant created, String secret) {
    @Override
    public String toString() {
      return "Entry[" + id + "]";
    }
  }

  /** The file. */
  public record Stored(int version, List<Entry> keys) {}

  private final Location location;

  public Wallet(Location location) {
    this.location = location;
  }

  public Path file() throws IOException {
    return location.directory().resolve("master.keys");
  }

  private List<Entry> entries() throws IOException {
    Stored stored = Json.read(file(), Stored.class, VERSION);
    return stored == null ? List.of() : stored.keys();
  }

  /** Returns the keys, oldest first. */
  public List<MasterKey> keys() throws IOException {
    List<MasterKey> keys = new ArrayList<>();
    entries()
        .forEach(entry -> keys.add(new MasterKey(keys.size() + 1, entry.id(), entry.created())));
    return keys;
  }

  /** Adds a key, which becomes the current one. */
  public MasterKey add() throws IOException {
    DurableFiles.createDirectories(
        location.directory(),
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    try (ExclusiveLock lock = ExclusiveLock.tryAcquire(file().resolveSibling(".master.lock"))) {
      if (lock == null) {
        throw new Fault(
            Code.MASTER_KEY, "Another command is changing " + file() + ".", "Try again.");
      }
      List<Entry> entries = new ArrayList<>(entries());
      Entry added =
          new Entry(
              UUID.randomUUID(),
              Instant.now(),
              HEX.formatHex(EncryptedContent.newKey().getEncoded()));
      entries.add(added);
      DurableFiles.publish(
          file(), Json.encode(new Stored(VERSION, entries)), DurableFiles.OWNER_ONLY);
      return new MasterKey(entries.size(), added.id(), added.created());
    }
  }

  /** Returns the id of the key that new files get, and fails if there is none. */
  public UUID currentKey() throws IOException {
    return current().id();
  }

  private Entry current() throws IOException {
    List<Entry> entries = entries();
    if (entries.isEmpty()) {
      throw new Fault(
          Code.MASTER_KEY,
          "A trail is to be encrypted, and " + file() + " has no master key.",
          "Run ADD MASTERKEY in the home that has the trail. If the wallet is elsewhere, put WALLETLOCATION in GLOBALS.");
    }
    return entries.get(entries.size() - 1);
  }

  /** Draws the key of a new file. */
  public WrappedKey newFileKey() throws IOException {
    Entry master = current();
    try {
      return new WrappedKey(
          master.id(),
          HEX.formatHex(cipher(Cipher.WRAP_MODE, master).wrap(EncryptedContent.newKey())));
    } catch (GeneralSecurityException | IllegalArgumentException e) {
      throw damaged(master);
    }
  }

  public SecretKey unwrap(WrappedKey key, Path encrypted) throws IOException {
    for (Entry master : entries()) {
      if (master.id().equals(key.masterKey())) {
        try {
          return (SecretKey)
              cipher(Cipher.UNWRAP_MODE, master)
                  .unwrap(HEX.parseHex(key.wrapped()), "AES", Cipher.SECRET_KEY);
        } catch (GeneralSecurityException | IllegalArgumentException e) {
          throw damaged(master);
        }
      }
    }
    throw new Fault(
        Code.MASTER_KEY,
        "Trail file %s is encrypted with the master key %s, which %s does not have."
            .formatted(encrypted, key.masterKey(), file()),
        "Put back the wallet that has it, or name its directory by WALLETLOCATION in GLOBALS. A new key does not help.");
  }

  private static Cipher cipher(int mode, Entry master) throws GeneralSecurityException {
    Cipher cipher = Cipher.getInstance("AESWrap");
    cipher.init(mode, new SecretKeySpec(HEX.parseHex(master.secret()), "AES"));
    return cipher;
  }

  private Fault damaged(Entry master) throws IOException {
    return new Fault(
        Code.MASTER_KEY,
        "The master key " + master.id() + " in " + file() + " is damaged.",
        "Restore the wallet from its backup.");
  }
}
