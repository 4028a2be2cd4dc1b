package io.pgtrail.extract.pgoutput;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import javax.net.SocketFactory;

/**
 * The socket under the replication connection, and under its TLS. It does two things that the
 * driver has no setting for.
 *
 * <p>It makes the driver's poll, a read with a timeout of 1 ms, wait for as long as the caller
 * wants, so that an idle stream neither spins nor sleeps through an arriving change.
 *
 * <p>It reads in large chunks, and during a backlog it pauses between them. The walsender calls
 * send for each row, which is far cheaper while our TCP window is full and the kernel only queues
 * the row.
 */
public final class PacedSocket extends Socket {
  private static final int DRIVERS_POLL_MILLIS = 1;
  private static final int BUFFER_BYTES = 1 << 20;

  private static final long GATHER_NANOS = Duration.ofMillis(25).toNanos();

  /** A small TCP window fills soon. It is for loopback only, as it would slow a network. */
  private static final int LOOPBACK_WINDOW_BYTES = 256 * 1024;

  private static final ThreadLocal<PacedSocket> LATEST = new ThreadLocal<>();

  private final Input input = new Input();
  private int timeoutMillis;
  private int pollMillis;
  private boolean backlog;

  private PacedSocket() {}

  /** The socket that the driver has just connected on this thread. */
  static PacedSocket takeLatest() {
    PacedSocket socket = requireNonNull(LATEST.get());
    LATEST.remove();
    return socket;
  }

  /** Sets how long the next poll waits, and whether the source has a backlog. */
  void expect(int waitMillis, boolean hasBacklog) {
    pollMillis = waitMillis;
    backlog = hasBacklog;
  }

  @Override
  public void connect(SocketAddress address, int timeout) throws IOException {
    if (address instanceof InetSocketAddress host
        && !host.isUnresolved()
        && host.getAddress().isLoopbackAddress()) {
      setReceiveBufferSize(LOOPBACK_WINDOW_BYTES);
    }
    super.connect(address, timeout);
  }

  @Override
  public synchronized void setSoTimeout(int millis) {
    timeoutMillis = millis;
  }

  @Override
  public synchronized int getSoTimeout() {
    return timeoutMillis;
  }

  @Override
  public InputStream getInputStream() {
    return input;
  }

  /** This ends each look for more, so it has no stack trace, which costs more than the look. */
  private static final class NothingYet extends SocketTimeoutException {
    @Override
    public synchronized Throwable fillInStackTrace() {
      return this;
    }
  }

  private final class Input extends InputStream {
    private final byte[] buffer = new byte[BUFFER_BYTES];
    private int position;
    private int limit;

    @Override
    public int available() {
      return limit - position;
    }

    @Override
    public int read() throws IOException {
      return position < limit || fill() ? buffer[position++] & 0xFF : -1;
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      if (length > 0 && position == limit && !fill()) {
        return -1;
      }
      int count = Math.min(length, limit - position);
      System.arraycopy(buffer, position, into, offset, count);
      position += count;
      return count;
    }

    private boolean fill() throws IOException {
      InputStream raw = PacedSocket.super.getInputStream();
      if (backlog && limit < BUFFER_BYTES) {
        LockSupport.parkNanos(GATHER_NANOS);
      }
      int wait = getSoTimeout();
      if (wait == DRIVERS_POLL_MILLIS) {
        wait = pollMillis;
        if (wait == 0 && raw.available() == 0) {
          throw new NothingYet();
        }
      }
      PacedSocket.super.setSoTimeout(wait);
      int count = raw.read(buffer);
      position = 0;
      limit = Math.max(0, count);
      while (backlog && limit > 0 && limit < BUFFER_BYTES && raw.available() > 0) {
        limit += raw.read(buffer, limit, BUFFER_BYTES - limit);
      }
      return count > 0;
    }

    @Override
    public void close() throws IOException {
      PacedSocket.this.close();
    }
  }

  /** Named in the connection's properties; the driver only ever asks it for unconnected sockets. */
  public static final class Factory extends SocketFactory {
    @Override
    public Socket createSocket() {
      PacedSocket socket = new PacedSocket();
      LATEST.set(socket);
      return socket;
    }

    @Override
    public Socket createSocket(String host, int port) {
      throw new UnsupportedOperationException();
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress localHost, int localPort) {
      throw new UnsupportedOperationException();
    }

    @Override
    public Socket createSocket(InetAddress host, int port) {
      throw new UnsupportedOperationException();
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) {
      throw new UnsupportedOperationException();
    }
  }
}
