package io.pgtrail.support;

import java.util.List;

/** Where a throwaway server's programs run: on this host, or in a container. */
interface Machine extends AutoCloseable {
  /** A directory that the server's user owns. */
  String directory();

  /** The port and the address that the server is to listen on. */
  int listenPort();

  String listenAddress();

  /** The port that reaches it from here, on loopback. */
  int port();

  /** One of PostgreSQL's programs, as {@link #run} finds it. */
  String program(String name);

  /** Runs a command as the server's user, and fails if it does. */
  void run(String... command);

  /** What runs a command as the server's user, when it is typed on this host. */
  List<String> asServerUser(String... command);

  /** Writes a file that only the server's user can read. */
  void write(String path, String content);

  @Override
  void close();
}
