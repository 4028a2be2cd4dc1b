package io.pgtrail.postgres.login;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;

/** A private key and its certificates, read from the PEM files that openssl writes. */
public record PemKeys(PrivateKey key, List<Certificate> chain) {
  private static final Pattern KEY =
      Pattern.compile("-----BEGIN (RSA |EC )?PRIVATE KEY-----([^-]+)-----END");
  private static final char[] IN_MEMORY = "in-memory".toCharArray();
  private static final int SEQUENCE = 0x30;
  private static final int OCTET_STRING = 0x04;
  private static final byte[] VERSION_ZERO = {0x02, 1, 0};

  /** Whether the file is in PEM. The driver reads keys in DER and PKCS #12 itself. */
  static boolean isPem(Path file) throws IOException {
    return Files.isReadable(file) && Files.readString(file, ISO_8859_1).contains("-----BEGIN ");
  }

  /** The key is in PKCS #8, PKCS #1 or SEC 1, and not encrypted. */
  public static PemKeys read(Path certificateFile, Path keyFile) throws IOException {
    Matcher block = KEY.matcher(Files.readString(keyFile, ISO_8859_1));
    if (!block.find()) {
      throw new Fault(
          Code.TLS_FAILED,
          keyFile + " has no private key in PEM that is not encrypted.",
          "Convert it by: openssl pkcs8 -topk8 -nocrypt");
    }
    try (InputStream in = Files.newInputStream(certificateFile)) {
      List<Certificate> chain =
          List.copyOf(CertificateFactory.getInstance("X.509").generateCertificates(in));
      PublicKey publicKey =
          chain.stream().findFirst().orElseThrow(CertificateException::new).getPublicKey();
      byte[] key = Base64.getMimeDecoder().decode(block.group(2));
      byte[] pkcs8 =
          block.group(1) == null
              ? key
              : der(SEQUENCE, VERSION_ZERO, algorithmOf(publicKey), der(OCTET_STRING, key));
      return new PemKeys(
          KeyFactory.getInstance(publicKey.getAlgorithm())
              .generatePrivate(new PKCS8EncodedKeySpec(pkcs8)),
          chain);
    } catch (GeneralSecurityException | IllegalArgumentException e) {
      throw new Fault(
          Code.TLS_FAILED,
          "The certificate " + certificateFile + " and the key " + keyFile + " cannot be used.",
          "Give both in PEM, and check that they belong together.",
          e);
    }
  }

  /**
   * Java reads only PKCS #8, which is an older key with the algorithm that its public key begins
   * with.
   */
  private static byte[] algorithmOf(PublicKey publicKey) {
    byte[] encoded = publicKey.getEncoded();
    int start = 2 + (encoded[1] < 0 ? encoded[1] & 0x7F : 0);
    return Arrays.copyOfRange(encoded, start, start + 2 + encoded[start + 1]);
  }

  private static byte[] der(int tag, byte[]... parts) {
    int length = Arrays.stream(parts).mapToInt(part -> part.length).sum();
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.write(tag);
    if (length >= 0x100) {
      out.write(0x82);
      out.write(length >> 8);
    } else if (length >= 0x80) {
      out.write(0x81);
    }
    out.write(length);
    Arrays.stream(parts).forEach(out::writeBytes);
    return out.toByteArray();
  }

  public KeyManager[] managers() throws IOException, GeneralSecurityException {
    KeyStore keys = KeyStore.getInstance("PKCS12");
    keys.load(null, null);
    keys.setKeyEntry("own", key, IN_MEMORY, chain.toArray(Certificate[]::new));
    KeyManagerFactory factory =
        KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    factory.init(keys, IN_MEMORY);
    return factory.getKeyManagers();
  }

  /** Leaves out the key. */
  @Override
  public String toString() {
    return "PemKeys";
  }
}
