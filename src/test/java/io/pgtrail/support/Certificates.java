package io.pgtrail.support;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.Base64;

/** Self-signed certificates for localhost. */
public final class Certificates {
  public static final String STORE_PASSWORD = "changeit";

  private Certificates() {}

  /** Makes NAME.jks with the key, and returns NAME.crt. */
  public static Path make(Path directory, String name) {
    Ran.of(
            new ProcessBuilder(
                System.getProperty("java.home") + "/bin/keytool",
                "-J-XX:TieredStopAtLevel=1",
                "-genkeypair",
                "-keyalg",
                "EC",
                "-alias",
                name,
                "-dname",
                "CN=localhost",
                "-ext",
                "san=dns:localhost",
                "-storetype",
                "JKS",
                "-keystore",
                directory.resolve(name + ".jks").toString(),
                "-storepass",
                STORE_PASSWORD,
                "-keypass",
                STORE_PASSWORD),
            "")
        .orFail();
    return Scratch.unchecked(
        () ->
            Files.writeString(
                directory.resolve(name + ".crt"),
                pem("CERTIFICATE", store(directory, name).getCertificate(name).getEncoded())));
  }

  /** Restarts the server with TLS, and returns its certificate. */
  public static Path enableTls(Server server, Path directory) {
    Path certificate = make(directory, "server");
    server.write("server.crt", Scratch.unchecked(() -> Files.readString(certificate)));
    server.write(
        "server.key",
        pem(
            "PRIVATE KEY",
            Scratch.unchecked(
                () ->
                    store(directory, "server")
                        .getKey("server", STORE_PASSWORD.toCharArray())
                        .getEncoded())));
    server.write("more.conf", "ssl = on");
    server.stop("fast");
    server.start();
    return certificate;
  }

  private static KeyStore store(Path directory, String name)
      throws IOException, GeneralSecurityException {
    return KeyStore.getInstance(
        directory.resolve(name + ".jks").toFile(), STORE_PASSWORD.toCharArray());
  }

  private static String pem(String kind, byte[] der) {
    return "-----BEGIN "
        + kind
        + "-----\n"
        + Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der)
        + "\n-----END "
        + kind
        + "-----\n";
  }
}
