package io.pgtrail.runtime.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.config.RemoteHost;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.postgres.login.PemKeys;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509ExtendedTrustManager;
import org.apache.commons.lang3.function.Failable;
import org.jspecify.annotations.Nullable;

/**
 * TLS between a Manager and its pumps or its web clients. Unless it is given one, the Manager's
 * certificate is its own making, and is known by its fingerprint.
 */
public final class Tls {
  private static final String PROTOCOL = "TLSv1.3";

  private Tls() {}

  /** A key, its certificate, and those of any authorities between that and a root; all encoded. */
  public record Identity(byte[] key, byte[] certificate, List<byte[]> chain) {
    public Identity(byte[] key, byte[] certificate) {
      this(key, certificate, List.of());
    }

    /** From files in PEM. */
    public static Identity read(Path certificateFile, Path keyFile) throws IOException {
      PemKeys keys = PemKeys.read(certificateFile, keyFile);
      List<byte[]> certificates =
          Failable.stream(keys.chain()).map(Certificate::getEncoded).stream().toList();
      return new Identity(
          keys.key().getEncoded(),
          certificates.get(0),
          certificates.subList(1, certificates.size()));
    }

    public String certificateInPem() {
      return "-----BEGIN CERTIFICATE-----\n"
          + Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(certificate)
          + "\n-----END CERTIFICATE-----\n";
    }

    /** For clients that check a name, where ours go by the fingerprint. */
    private static List<String> ownNames() {
      List<String> names = new ArrayList<>(List.of("dns:localhost", "ip:127.0.0.1", "ip:::1"));
      try {
        String host = InetAddress.getLocalHost().getHostName();
        // keytool refuses any other host name.
        if (host.matches("[A-Za-z][A-Za-z0-9-]*(\\.[A-Za-z][A-Za-z0-9-]*)*")) {
          names.add("dns:" + host);
        }
      } catch (UnknownHostException e) {
        // No client could reach it by that name either.
      }
      return names;
    }

    /** Runs keytool, as the JDK has no public way to write a certificate. */
    public static Identity generate(Path scratch) throws IOException {
      Path directory = Files.createTempDirectory(scratch, "identity");
      Path store = directory.resolve("store");
      String password = UUID.randomUUID().toString();
      try {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "keytool").toString());
        Collections.addAll(command, "-genkeypair", "-alias", "manager", "-validity", "36500");
        Collections.addAll(command, "-keyalg", "EC", "-groupname", "secp256r1");
        Collections.addAll(
            command, "-dname", "CN=pgtrail", "-ext", "san=" + String.join(",", ownNames()));
        // The store lasts for a moment in a private directory, so it needs no slow derivation of
        // keys.
        Collections.addAll(command, "-storetype", "JKS", "-keystore", store.toString());
        Collections.addAll(
            command, "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-J-XX:-UsePerfData");
        Collections.addAll(
            command, "-storepass:env", "STORE_PASSWORD", "-keypass:env", "STORE_PASSWORD");
        ProcessBuilder keytool = new ProcessBuilder(command);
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

  public static SSLContext serverContext(Identity identity) throws IOException {
    try {
      CertificateFactory x509 = CertificateFactory.getInstance("X.509");
      List<Certificate> chain = new ArrayList<>();
      chain.add(x509.generateCertificate(new ByteArrayInputStream(identity.certificate())));
      for (byte[] encoded : identity.chain()) {
        chain.add(x509.generateCertificate(new ByteArrayInputStream(encoded)));
      }
      PrivateKey key =
          KeyFactory.getInstance(chain.get(0).getPublicKey().getAlgorithm())
              .generatePrivate(new PKCS8EncodedKeySpec(identity.key()));

      SSLContext context = SSLContext.getInstance(PROTOCOL);
      context.init(new PemKeys(key, chain).managers(), new TrustManager[0], null);
      return context;
    } catch (GeneralSecurityException e) {
      throw new Fault(
          Code.TLS_FAILED,
          "Manager's certificate and key cannot be used: " + e.getMessage() + ".",
          "Check that they belong together.",
          e);
    }
  }

  static SSLContext clientContext(Pinned pinned) {
    try {
      SSLContext context = SSLContext.getInstance(PROTOCOL);
      context.init(null, new TrustManager[] {pinned}, null);
      return context;
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("TLS is not available", e);
    }
  }

  static SSLContext systemContext() {
    try {
      return SSLContext.getDefault();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("TLS is not available", e);
    }
  }

  public static SSLSocket accept(SSLContext context, Socket socket) throws IOException {
    return shakeHands(context.getSocketFactory().createSocket(socket, null, true));
  }

  private static SSLSocket shakeHands(Socket layered) throws IOException {
    SSLSocket tls = (SSLSocket) layered;
    tls.setEnabledProtocols(new String[] {PROTOCOL});
    tls.startHandshake();
    return tls;
  }

  public static SSLSocket connect(Socket socket, RemoteHost host, String fingerprint)
      throws IOException {
    Pinned pinned = new Pinned(fingerprint);
    try {
      SSLSocketFactory sockets = clientContext(pinned).getSocketFactory();
      return shakeHands(sockets.createSocket(socket, host.host(), host.port(), true));
    } catch (SSLException e) {
      if (pinned.seen != null && !pinned.seen.equals(fingerprint)) {
        throw notPaired(
            host, "The Manager on " + host + " is not one that this home is paired with.");
      }
      throw e;
    }
  }

  /**
   * SHA-256, in hexadecimal: it stands in commands, where the -- of Base64 would begin a comment.
   */
  public static String digest(byte[] bytes) {
    try {
      return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("SHA-256 is not available", e);
    }
  }

  /** Closes the socket under the TLS, which never waits for the other end, from any thread. */
  public static void cut(Socket socket) {
    try {
      socket.close();
    } catch (IOException e) {
      // The socket is abandoned either way.
    }
  }

  /** Trusts one certificate, whatever host it names. */
  static final class Pinned extends X509ExtendedTrustManager {
    private final String fingerprint;
    private volatile @Nullable String seen;

    Pinned(String fingerprint) {
      this.fingerprint = fingerprint;
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String authentication)
        throws CertificateException {
      seen = digest(chain[0].getEncoded());
      if (!fingerprint.equals(seen)) {
        throw new CertificateException("not the pinned certificate");
      }
    }

    /** The fingerprint that the other end has shown; null before a handshake. */
    @Nullable String seen() {
      return seen;
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String authentication, Socket socket)
        throws CertificateException {
      checkServerTrusted(chain, authentication);
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String authentication, SSLEngine engine)
        throws CertificateException {
      checkServerTrusted(chain, authentication);
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String authentication, Socket socket)
        throws CertificateException {
      checkClientTrusted(chain, authentication);
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String authentication, SSLEngine engine)
        throws CertificateException {
      checkClientTrusted(chain, authentication);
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

  public static Fault notPaired(RemoteHost host, String problem) {
    return new Fault(
        Code.NOT_PAIRED,
        problem,
        "Run ADD PEER and a name in that Manager's home. It prints a token; here, run ADD REMOTE %s, MGRPORT %s, TOKEN and that token."
            .formatted(host.host(), host.port()));
  }
}
