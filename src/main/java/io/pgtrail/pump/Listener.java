package io.pgtrail.pump;

import io.pgtrail.config.AccessRule;
import io.pgtrail.config.ManagerParameters;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Notices;
import io.pgtrail.model.Outage;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.security.Tls;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.locks.LockSupport;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * Manager's port. It listens on loopback alone until a peer is paired, gives each connection to a
 * {@link Receiver}, and bounds how many there are. Nothing that a connection does can end Manager.
 */
public final class Listener implements AutoCloseable {
  private static final int MAX_UNAUTHENTICATED = 64;
  private static final int MAX_CONNECTIONS = 512;

  private final Home home;
  private volatile ManagerParameters parameters;
  private final Notices notices;
  private final Pairing pairing;
  private final SSLContext context;
  private final Deque<Receiver> receivers = new ConcurrentLinkedDeque<>();
  private final Interval refusalsTold = new Interval(Duration.ofMillis(200));
  private volatile @Nullable ServerSocket server;
  private @Nullable InetSocketAddress bound;

  public Listener(Home home, ManagerParameters parameters, Notices notices) throws IOException {
    this.home = home;
    this.parameters = parameters;
    this.notices = notices;
    pairing = new Pairing(home);
    context = Tls.serverContext(pairing.identity());
  }

  /** The next {@link #tend} moves to the port of these parameters. */
  public void obey(ManagerParameters changed) {
    parameters = changed;
  }

  /**
   * Binds the address that the current pairings call for, and closes connections that are late with
   * their handshake or whose peer was deleted.
   */
  public void tend() throws IOException {
    String address = parameters.bindAddress();
    InetSocketAddress wanted =
        pairing.peers().isEmpty()
            ? new InetSocketAddress(InetAddress.getLoopbackAddress(), parameters.port())
            : address == null
                ? new InetSocketAddress(parameters.port())
                : new InetSocketAddress(address, parameters.port());
    if (!wanted.equals(bound)) {
      bind(wanted);
    }
    for (Receiver receiver : receivers) {
      if (receiver.mustBeDisconnected()) {
        receiver.disconnect();
      }
    }
  }

  private void bind(InetSocketAddress address) throws IOException {
    stopListening();
    ServerSocket socket = new ServerSocket();
    try {
      socket.setReuseAddress(true);
      socket.bind(address);
    } catch (IOException e) {
      socket.close();
      throw new Fault(
          Code.PORT_UNAVAILABLE,
          "Manager cannot listen on %s, port %s: %s."
              .formatted(address.getHostString(), address.getPort(), e.getMessage()),
          "Choose a free PORT in %s; each home on a host needs its own."
              .formatted(home.shorten(home.parameterPath(GroupName.MANAGER))),
          e);
    }
    server = socket;
    bound = address;
    notices.tell(Code.PROCESS_EVENT, "Listening on " + address() + ".");
    Daemons.start("port", () -> acceptOn(socket));
  }

  private void acceptOn(ServerSocket socket) {
    while (!socket.isClosed()) {
      try {
        admit(socket.accept());
      } catch (IOException closedOrOutOfDescriptors) {
        LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
      }
    }
  }

  private void admit(Socket socket) {
    // The oldest unauthenticated connection is closed, so that idle connections cannot keep a
    // paired pump out.
    List<Receiver> unauthenticated =
        receivers.stream().filter(receiver -> !receiver.isAdmitted()).toList();
    if (unauthenticated.size() >= MAX_UNAUTHENTICATED) {
      receivers.remove(unauthenticated.get(0));
      unauthenticated.get(0).disconnect();
    }
    if (receivers.size() >= MAX_CONNECTIONS) {
      tellRefusal("There are " + MAX_CONNECTIONS + " connections already.");
      Tls.cut(socket);
      return;
    }
    Receiver receiver = new Receiver(this, home, notices, socket);
    receivers.add(receiver);
    Daemons.start(
        "receiver",
        () -> {
          try {
            receiver.run();
          } finally {
            receivers.remove(receiver);
          }
        });
  }

  /** Closes a pump's earlier connection, which may be half open and would keep the trail locked. */
  void replaceEarlier(Receiver successor, UUID incarnation) {
    for (Receiver other : receivers) {
      if (other != successor && other.writes(incarnation)) {
        other.disconnect();
        if (!other.awaitEnd(Duration.ofSeconds(5))) {
          throw new Outage(
              Code.TRAIL_IN_USE,
              "The pump's last connection is still being closed.",
              "It tries again by itself.");
        }
      }
    }
  }

  /**
   * Logs a refusal at a limited rate, since anybody who can reach the port could otherwise fill the
   * log.
   */
  synchronized void tellRefusal(String text) {
    if (refusalsTold.isDue()) {
      notices.tell(Code.PEER_REFUSED, text);
    }
  }

  boolean admits(InetAddress address) {
    return AccessRule.admit(parameters.accessRules(), address);
  }

  SSLContext context() {
    return context;
  }

  Pairing pairing() {
    return pairing;
  }

  /** Returns the address in a form such as "127.0.0.1, port 7809". */
  public String address() {
    ServerSocket socket = server;
    return (socket == null
            ? "no address"
            : socket.getInetAddress().isAnyLocalAddress()
                ? "all addresses"
                : socket.getInetAddress().getHostAddress())
        + ", port "
        + parameters.port();
  }

  public List<String> connections() {
    return receivers.stream().filter(Receiver::isAdmitted).map(Receiver::toString).toList();
  }

  private void stopListening() throws IOException {
    ServerSocket socket = server;
    server = null;
    bound = null;
    if (socket != null) {
      socket.close();
    }
  }

  @Override
  public void close() throws IOException {
    stopListening();
    receivers.forEach(Receiver::disconnect);
  }
}
