package io.pgtrail.runtime.security;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CredentialStoreTest {
  @TempDir Path directory;

  private CredentialStore storeWithOneAlias(Map<String, String> environment) throws IOException {
    CredentialStore store = new CredentialStore(new Home(directory, environment));
    store.create();
    store.update(all -> all.add(new CredentialStore.Credential("D", "src", "ann@h/db", "hunter2")));
    return store;
  }

  @Test
  void keepsLoginsEncryptedInOwnerOnlyFiles() throws IOException {
    CredentialStore store = storeWithOneAlias(Map.of());
    assertThat(store.require("d", "SRC").password()).isEqualTo("hunter2");
    assertThat(Files.readString(directory.resolve("dircrd/credentials")))
        .doesNotContain("hunter2", "ann@h");
    for (String name : List.of("credentials", "key")) {
      assertThat(
              PosixFilePermissions.toString(
                  Files.getPosixFilePermissions(directory.resolve("dircrd/" + name))))
          .isEqualTo("rw-------");
    }
  }

  @Test
  void opensAStoreOfVersionOne() throws IOException {
    Path store = Files.createDirectory(directory.resolve("dircrd"));
    for (String name : List.of("credentials", "key")) {
      Files.copy(Path.of("src/test/resources/credentials-v1", name), store.resolve(name));
      Files.setPosixFilePermissions(
          store.resolve(name), PosixFilePermissions.fromString("rw-------"));
    }
    assertThat(new CredentialStore(new Home(directory, Map.of())).all())
        .containsExactly(
            new CredentialStore.Credential(
                "OracleGoldenGate", "src", "ann@127.0.0.1:5432/shop", "not-a-secret"));
  }

  @Test
  void refusesAnotherKeyAndAFileThatOthersCanRead() throws IOException {
    CredentialStore store = storeWithOneAlias(Map.of("PGTRAIL_KEY_FILE", "elsewhere/key"));
    Files.write(directory.resolve("elsewhere/key"), new byte[32]);
    assertThatThrownBy(store::all).hasMessageContaining("does not open with the key");
    Files.setPosixFilePermissions(
        directory.resolve("dircrd/credentials"), PosixFilePermissions.fromString("rw-r-----"));
    assertThatThrownBy(store::all).hasMessageContaining("chmod 600");
  }
}
