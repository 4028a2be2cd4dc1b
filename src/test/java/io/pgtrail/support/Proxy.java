package io.pgtrail.support;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;

/** A TCP relay between two loopback ports, which can cut, stall and delay what passes. */
public final class Proxy implements AutoCloseable {
  private record Chunk(byte[] bytes, long dueNanos) {}

  private static final int CHUNK_BYTES = 64 * 1024;
  private static final int CHUNKS_IN_FLIGHT = 512;

  private final ServerSocket listener =
      Scratch.unchecked(
          () -> new ServerSocket(Scratch.freePort(), 50, InetAddress.getLoopbackAddress()));
  private final int targetPort;
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private final AtomicLong relayed = new AtomicLong();
  private final AtomicInteger cuts = new AtomicInteger();
  private final Set<Socket> deaf = ConcurrentHashMap.newKeySet();
  private volatile long oneWayNanos;
  private volatile boolean stalled;

  private volatile Predicate<byte[]> cutBefore = bytes -> false;

  public Proxy(int targetPort) {
    this.targetPort = targetPort;
    spawn(this::accept);
  }

  public int port() {
    return listener.getLocalPort();
  }

  public long bytesRelayed() {
    return relayed.get();
  }

  /** How many connections {@link #cutBefore} has ended. */
  public int cuts() {
    return cuts.get();
  }

  public void setRoundTrip(Duration time) {
    oneWayNanos = time.toNanos() / 2;
  }

  /** While stalled, connections stay open and nothing arrives. */
  public void setStalled(boolean stall) {
    stalled = stall;
  }

  /** Ends a connection in place of passing on bytes, in either direction, that match. */
  public void cutBefore(Predicate<byte[]> matches) {
    cutBefore = matches;
  }

  /**
   * The present connections stay open at both ends and pass nothing on, as behind a firewall that
   * has forgotten them.
   */
  public void forgetAll() {
    deaf.addAll(sockets);
  }

  public void cutAll() {
    sockets.forEach(this::drop);
  }

  private void accept() throws IOException {
    while (true) {
      Socket client = listener.accept();
      try {
        Socket server = new Socket(InetAddress.getLoopbackAddress(), targetPort);
        relay(client, server);
        relay(server, client);
      } catch (IOException nobodyListens) {
        drop(client);
      }
    }
  }

  private void relay(Socket from, Socket to) throws IOException {
    sockets.add(from);
    from.setTcpNoDelay(true);
    BlockingQueue<Chunk> inFlight = new LinkedBlockingQueue<>(CHUNKS_IN_FLIGHT);
    spawn(
        () -> {
          byte[] buffer = new byte[CHUNK_BYTES];
          try {
            for (int count = from.getInputStream().read(buffer);
                count > 0;
                count = from.getInputStream().read(buffer)) {
              inFlight.put(
                  new Chunk(Arrays.copyOf(buffer, count), System.nanoTime() + oneWayNanos));
            }
          } finally {
            inFlight.put(new Chunk(new byte[0], 0));
          }
        });
    spawn(
        () -> {
          try {
            deliver(inFlight, to);
          } finally {
            if (!deaf.contains(to)) {
              drop(from);
              drop(to);
            }
            inFlight.clear();
          }
        });
  }

  private void deliver(BlockingQueue<Chunk> inFlight, Socket to)
      throws IOException, InterruptedException {
    for (Chunk chunk = inFlight.take(); chunk.bytes().length > 0; chunk = inFlight.take()) {
      while (!to.isClosed() && (stalled || System.nanoTime() < chunk.dueNanos())) {
        LockSupport.parkNanos(stalled ? 5_000_000 : chunk.dueNanos() - System.nanoTime());
      }
      if (deaf.contains(to)) {
        continue;
      }
      if (cutBefore.test(chunk.bytes())) {
        cuts.incrementAndGet();
        return;
      }
      to.getOutputStream().write(chunk.bytes());
      relayed.addAndGet(chunk.bytes().length);
    }
  }

  private interface Job {
    void run() throws IOException, InterruptedException;
  }

  private static void spawn(Job job) {
    Thread thread =
        new Thread(
            () -> {
              try {
                job.run();
              } catch (IOException | InterruptedException connectionEnded) {
                // That is how each of these threads ends.
              }
            },
            "proxy");
    thread.setDaemon(true);
    thread.start();
  }

  private void drop(Socket socket) {
    sockets.remove(socket);
    try {
      socket.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() throws IOException {
    listener.close();
    cutAll();
  }
}
