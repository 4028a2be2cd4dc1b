package io.pgtrail.postgres.login;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.sql.SQLException;
import java.util.Properties;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;
import org.postgresql.jdbc.SslMode;
import org.postgresql.ssl.BaseX509KeyManager;
import org.postgresql.ssl.NonValidatingFactory;
import org.postgresql.ssl.WrappedFactory;

/** TLS for a login whose client key is in PEM, of which the driver reads only RSA in PKCS #8. */
public final class PemKeyTls extends WrappedFactory {
  /** The driver calls this for each connection. */
  public PemKeyTls(Properties properties)
      throws IOException, GeneralSecurityException, SQLException {
    Path key = Path.of(properties.getProperty("sslkey"));
    BaseX509KeyManager.validateKeyFilePermissions(key);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(
        PemKeys.read(fileOf(properties, "sslcert", "postgresql.crt"), key).managers(),
        trust(properties),
        null);
    factory = context.getSocketFactory();
  }

  /**
   * Has the driver use this class, if the key is in PEM and the login names no factory of its own.
   */
  public static void chooseIfNeeded(Properties properties) throws IOException {
    String key = properties.getProperty("sslkey");
    String factory = properties.getProperty("sslfactory");
    if (key != null
        && (factory == null || LibpqOptions.trustsSystem(factory))
        && PemKeys.isPem(Path.of(key))) {
      properties.setProperty("sslfactory", PemKeyTls.class.getName());
      if (factory != null) {
        properties.setProperty("sslrootcert", "system");
      }
    }
  }

  private static Path fileOf(Properties properties, String property, String usualName) {
    String given = properties.getProperty(property);
    return given != null
        ? Path.of(given)
        : LoginFiles.userHome(System.getenv()).resolve(".postgresql").resolve(usualName);
  }

  /** Returns null for the system's authorities. The driver checks the host's name. */
  private static TrustManager @Nullable [] trust(Properties properties)
      throws IOException, GeneralSecurityException, SQLException {
    if ("system".equals(properties.getProperty("sslrootcert"))) {
      return null;
    }
    if (!SslMode.of(properties).verifyCertificate()) {
      return new TrustManager[] {new NonValidatingFactory.NonValidatingTM()};
    }
    KeyStore roots = KeyStore.getInstance("PKCS12");
    roots.load(null, null);
    try (InputStream in = Files.newInputStream(fileOf(properties, "sslrootcert", "root.crt"))) {
      for (Certificate root : CertificateFactory.getInstance("X.509").generateCertificates(in)) {
        roots.setCertificateEntry("root" + roots.size(), root);
      }
    }
    TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
    factory.init(roots);
    return factory.getTrustManagers();
  }
}
