package io.pgtrail.runtime.security;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.security.CredentialStore.Credential;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.function.Predicate;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;

/**
 * Whether to believe a Manager's web port: by the system's authorities, or by a fingerprint that
 * this home has pinned.
 */
public final class WebTrust {
  private static final String PINS = CredentialStore.RESERVED + "pin";
  private static final int TIMEOUT_MILLIS = 10_000;

  private WebTrust() {}

  /**
   * {@code own} is the fingerprint of this home's Manager, if it has one. {@code accepts} decides
   * on one that is met for the first time.
   */
  public static SSLContext of(
      CredentialStore store,
      String host,
      int port,
      @Nullable String given,
      @Nullable String own,
      Predicate<String> accepts)
      throws IOException {
    String address = host + ":" + port;
    Credential pin = store.find(PINS, address);
    String pinned = pin == null ? null : pin.address();
    String seen = fingerprintOf(host, port);
    if (seen.equals(given != null ? given : pinned != null ? pinned : own)) {
      if (given != null && !given.equals(pinned)) {
        store.put(new Credential(PINS, address, seen, null));
      }
      return Tls.clientContext(new Tls.Pinned(seen));
    }
    if (given == null && isVouchedFor(host, port)) {
      return Tls.systemContext();
    }
    if (given != null || pinned != null || !accepts.test(seen)) {
      String expected =
          given != null
              ? "the one given"
              : pinned != null ? "the one that was pinned" : "known here";
      throw new Fault(
          Code.TLS_FAILED,
          "The certificate of %s has the fingerprint %s, which is not %s."
              .formatted(address, seen, expected),
          "If the report of that Manager has the same, add FINGERPRINT and it to CONNECT.");
    }
    store.put(new Credential(PINS, address, seen, null));
    return Tls.clientContext(new Tls.Pinned(seen));
  }

  /** Reads the certificate in a handshake that is never finished. */
  private static String fingerprintOf(String host, int port) {
    Tls.Pinned none = new Tls.Pinned("");
    try {
      shakeHands(Tls.clientContext(none), host, port);
    } catch (IOException e) {
      if (none.seen() == null) {
        throw new Fault(
            Code.MANAGER_UNREACHABLE,
            "There is no HTTPS at " + host + ":" + port + " (" + e.getMessage() + ").",
            "Check that Manager runs there, and its WEBPORT and BINDADDRESS.",
            e);
      }
    }
    return requireNonNull(none.seen());
  }

  private static boolean isVouchedFor(String host, int port) {
    try {
      shakeHands(Tls.systemContext(), host, port);
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  private static void shakeHands(SSLContext context, String host, int port) throws IOException {
    try (Socket socket = new Socket()) {
      socket.connect(new InetSocketAddress(host, port), TIMEOUT_MILLIS);
      socket.setSoTimeout(TIMEOUT_MILLIS);
      try (SSLSocket tls =
          (SSLSocket) context.getSocketFactory().createSocket(socket, host, port, true)) {
        SSLParameters parameters = tls.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        tls.setSSLParameters(parameters);
        tls.startHandshake();
      }
    }
  }
}
