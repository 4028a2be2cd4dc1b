package io.pgtrail.pump;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.params.RemoteHost;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.HexFormat;
import java.util.UUID;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;

/**
 * TLS 1.3 between a pump and a Manager. The Manager's certificate is its own making; the pump knows
 * it by its fingerprint, and trusts no authority.
 */
final class Tls {
  private static final String PROTOCOL = "TLSv1.3";
  private static final char[] IN_MEMORY = "in-memory".toCharArray();

  private Tls() {}

  /** A key and its certificate, both encoded. */
  record Identity(byte[] key, byte[] certificate) {
    /** By keytool, as the JDK has no public way to write a certificate. */
    static Identity generate() throws IOException {
      Path directory = Files.createTempDirectory("pgtrail-identity");
      Path store = directory.resolve("store");
      String password = UUID.randomUUID().toString();
      try {
        ProcessBuilder keytool =
            new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
                "-genkeypair",
                "-alias",
                "manager",
                "-keyalg",
                "EC",
                "-groupname",
                "secp256r1",
                "-dname",
                "CN=pgtrail",
                "-validity",
                "36500",
                "-storetype",
                "PKCS12",
                "-keystore",
                store.toString(),
                "-storepass:env",
                "STORE_PASSWORD");
        keytool.environment().put("STORE_PASSWORD", password);
        Process process = keytool.redirectErrorStream(true).start();
        String said = new String(process.getInputStream().readAllBytes(), UTF_8);
        if (process.onExit().join().exitValue() != 0) {
          throw new IOException("keytool could not make Manager's certificate: " + said.strip());
        }
        KeyStore keys = KeyStore.getInstance(store.toFile(), password.toCharArray());
        return new Identity(
            keys.getKey("manager", password.toCharArray()).getEncoded(),
            keys.getCertificate("manager").getEncoded());
      } catch (GeneralSecurityException e) {
        throw new IllegalStateException("the JDK cannot read its own key store", e);
      } finally {
        Files.deleteIfExists(store);
        Files.delete(directory);
      }
    }
  }

  static SSLContext serverContext(Identity identity) throws IOException {
    try {
      KeyStore keys = KeyStore.getInstance("PKCS12");
      keys.load(null, null);
      keys.setKeyEntry(
          "manager",
          java.security.KeyFactory.getInstance("EC")
              .generatePrivate(new java.security.spec.PKCS8EncodedKeySpec(identity.key())),
          IN_MEMORY,
          new java.security.cert.Certificate[] {
            java.security.cert.CertificateFactory.getInstance("X.509")
                .generateCertificate(new ByteArrayInputStream(identity.certificate()))
          });
      KeyManagerFactory managers =
          KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
      managers.init(keys, IN_MEMORY);
      SSLContext context = SSLContext.getInstance(PROTOCOL);
      context.init(managers.getKeyManagers(), new TrustManager[0], null);
      return context;
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("TLS is not available", e);
    }
  }

  static SSLSocket accept(SSLContext context, Socket socket) throws IOException {
    SSLSocket tls = (SSLSocket) context.getSocketFactory().createSocket(socket, null, true);
    tls.setEnabledProtocols(new String[] {PROTOCOL});
    tls.startHandshake();
    return tls;
  }

  static SSLSocket connect(Socket socket, RemoteHost host, String fingerprint) throws IOException {
    Pinned pinned = new Pinned(fingerprint);
    try {
      SSLContext context = SSLContext.getInstance(PROTOCOL);
      context.init(null, new TrustManager[] {pinned}, null);
      SSLSocket tls =
          (SSLSocket)
              context.getSocketFactory().createSocket(socket, host.host(), host.port(), true);
      tls.setEnabledProtocols(new String[] {PROTOCOL});
      tls.startHandshake();
      return tls;
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("TLS is not available", e);
    } catch (SSLException e) {
      if (pinned.sawAnother) {
        throw Pairing.notPaired(
            host, "The Manager on " + host + " is not one that this home is paired with.");
      }
      throw e;
    }
  }

  /**
   * SHA-256, in hexadecimal: it stands in commands, where the -- of Base64 would begin a comment.
   */
  static String digest(byte[] bytes) {
    try {
      return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("SHA-256 is not available", e);
    }
  }

  /** Closes the socket under the TLS, which never waits for the other end, from any thread. */
  static void cut(Socket socket) {
    try {
      socket.close();
    } catch (IOException e) {
      // It is being given up.
    }
  }

  private static final class Pinned implements X509TrustManager {
    private final String fingerprint;
    private boolean sawAnother;

    Pinned(String fingerprint) {
      this.fingerprint = fingerprint;
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String authentication)
        throws CertificateException {
      sawAnother = !digest(chain[0].getEncoded()).equals(fingerprint);
      if (sawAnother) {
        throw new CertificateException("not the paired certificate");
      }
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String authentication)
        throws CertificateException {
      throw new CertificateException("a pump has no clients");
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
      return new X509Certificate[0];
    }
  }
}
