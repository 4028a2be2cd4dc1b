package io.pgtrail.config;

import io.pgtrail.config.syntax.Words;

/** The address and port on which a process listens. */
public record Listening(String address, int port) {
  static final String METRICS_SYNTAX = "METRICSPORT n [, BINDADDRESS address]";

  static Listening parse(Words words) {
    int port = words.port();
    return new Listening(
        words.accept("BINDADDRESS") ? words.word("an address") : "127.0.0.1", port);
  }

  @Override
  public String toString() {
    return (address.contains(":") ? "[" + address + "]" : address) + ":" + port;
  }
}
