package io.pgtrail.config;

import io.pgtrail.config.syntax.Words;
import java.time.Duration;
import java.util.Locale;

/**
 * RMTHOST: the Manager that receives a pump's trail.
 *
 * @param timeout how long it may stay silent before the pump reconnects
 */
public record RemoteHost(String host, int port, boolean compress, Duration timeout) {
  private static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(1);

  /** Reads what follows RMTHOST. */
  static RemoteHost parse(Words words) {
    String host = words.word("a host");
    int port = ManagerParameters.DEFAULT_PORT;
    boolean compress = false;
    Duration timeout = DEFAULT_TIMEOUT;
    while (!words.atEnd()) {
      if (words.accept("MGRPORT", "PORT")) {
        port = words.port();
      } else if (words.accept("COMPRESS")) {
        compress = true;
      } else if (words.accept("TIMEOUT")) {
        timeout = Duration.ofSeconds(words.integer("TIMEOUT", 1, 1800));
      } else if (words.accept("ENCRYPT") || words.accept("KEYNAME")) {
        words.word("its value");
        words.note("ENCRYPT and KEYNAME have no effect: the connection is always under TLS.");
      } else if (words.acceptOneOf("TCPBUFSIZE", "TCPFLUSHBYTES", "COMPRESSTHRESHOLD") != null) {
        words.word("its value");
        words.note("The buffer options of RMTHOST have no effect: the connection tunes itself.");
      } else {
        words.end();
      }
    }
    return new RemoteHost(host, port, compress, timeout);
  }

  public static String address(String host, int port) {
    return host.toLowerCase(Locale.ROOT) + ":" + port;
  }

  @Override
  public String toString() {
    return address(host, port);
  }
}
