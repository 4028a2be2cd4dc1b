package io.pgtrail.pump;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Notices;
import io.pgtrail.model.Outage;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.security.Tls;
import io.pgtrail.trail.RecordStream;
import io.pgtrail.trail.RowLimit;
import io.pgtrail.trail.encryption.Encryption;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import java.util.zip.Inflater;
import java.util.zip.InflaterInputStream;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;

/**
 * Manager's end of one pump's connection, on a thread of its own.
 *
 * <p>Until the pump has shown a paired secret it gets one small frame and a few seconds. After that
 * it can write one allowed trail. A place is acknowledged only once {@link ReceivedTrail} has made
 * it durable, and whatever ends the connection leaves only a tail that the next one cuts off.
 */
final class Receiver implements Runnable {
  private static final Duration HANDSHAKE_LIMIT = Duration.ofSeconds(10);

  /** A pump sends something every few seconds. */
  private static final Duration SILENCE_LIMIT = Duration.ofMinutes(2);

  private static final int BUFFER_BYTES = 64 * 1024;

  /** Work that touches this home's files, and not the connection. */
  @FunctionalInterface
  private interface DiskWork<T> {
    T run() throws IOException;
  }

  private final Listener listener;
  private final Home home;
  private final Notices notices;
  private final Socket socket;
  private final Instant handshakeDeadline = Instant.now().plus(HANDSHAKE_LIMIT);
  private final CountDownLatch ended = new CountDownLatch(1);
  private volatile Wire.@Nullable Hello admitted;
  private volatile String caller;

  Receiver(Listener listener, Home home, Notices notices, Socket socket) {
    this.listener = listener;
    this.home = home;
    this.notices = notices;
    this.socket = socket;
    this.caller = socket.getInetAddress().getHostAddress();
  }

  @Override
  public void run() {
    try {
      socket.setTcpNoDelay(true);
      socket.setSoTimeout((int) SILENCE_LIMIT.toMillis());
      SSLSocket tls = Tls.accept(listener.context(), socket);
      RecordStream.Writer out = new RecordStream.Writer(tls.getOutputStream());
      try {
        serve(new BufferedInputStream(tls.getInputStream(), BUFFER_BYTES), out);
      } catch (RecordStream.Malformed | IllegalArgumentException e) {
        refuse(Wire.malformed(e.getMessage()), out);
      } catch (RuntimeException | OutOfMemoryError e) {
        refuse(Fault.of(e), out);
      }
    } catch (IOException e) {
      if (admitted == null) {
        listener.tellRefusal(caller + " did not complete the handshake of a paired pump.");
      } else {
        notices.tell(Code.PROCESS_EVENT, "The connection of " + caller + " has ended.");
      }
    } finally {
      disconnect();
      ended.countDown();
    }
  }

  private void refuse(Fault fault, RecordStream.Writer out) throws IOException {
    listener.tellRefusal(caller + ": " + fault.code().id() + " " + fault.problem());
    Wire.send(out, Wire.REFUSED, Wire.Refusal.of(fault));
    // Closing a socket with unread input sends a reset, which could discard the refusal before
    // the pump has read it.
    socket.shutdownOutput();
    socket.setSoTimeout(1000);
    socket.getInputStream().skip(1 << 24);
  }

  private void serve(InputStream in, RecordStream.Writer out) throws IOException {
    RecordStream.Frame first = new RecordStream.Reader(in, Wire.MAX_SIGNAL_BYTES).next();
    Wire.Hello hello = admit(Wire.body(first, Wire.HELLO, Wire.Hello.class));
    Inflater inflater = new Inflater();
    try (ReceivedTrail trail =
        onDisk(
            () ->
                ReceivedTrail.open(
                    home,
                    hello.trail(),
                    requireNonNullElse(hello.encryption(), Encryption.NONE),
                    hello.source(),
                    hello.upstream(),
                    notices))) {
      notices.tell(Code.PROCESS_EVENT, caller + " writes trail " + hello.trail().path() + ".");
      Wire.send(out, Wire.WELCOME, trail.durable());
      InputStream plain =
          hello.compress()
              ? new BufferedInputStream(
                  new InflaterInputStream(in, inflater, BUFFER_BYTES), BUFFER_BYTES)
              : in;
      RecordStream.Reader frames = new RecordStream.Reader(plain, RowLimit.BYTES);
      while (true) {
        RecordStream.Frame frame = frames.next();
        onDisk(() -> take(frame, trail));
        if (frame.signal() == Wire.SYNC) {
          Wire.send(out, Wire.ACK, trail.durable());
        }
      }
    } finally {
      inflater.end();
    }
  }

  private Wire.Hello admit(Wire.Hello hello) throws IOException {
    if (!listener.admits(socket.getInetAddress())) {
      throw new Fault(
          Code.NOT_PAIRED,
          "An ACCESSRULE denies connections from " + caller + ".",
          "Allow that address in the Manager's parameter file, and restart it.");
    }
    if (Stream.of(hello.secret(), hello.group(), hello.trail(), hello.source(), hello.upstream())
        .anyMatch(Objects::isNull)) {
      throw Wire.malformed("the greeting is incomplete");
    }
    String peer =
        onDisk(() -> Optional.ofNullable(listener.pairing().peerWith(hello.secret())))
            .orElseThrow(
                () ->
                    new Fault(
                        Code.NOT_PAIRED,
                        "The token is wrong, or its peer was deleted.",
                        "Run ADD PEER in the Manager's home, and ADD REMOTE with the new token in the pump's."));
    caller = "EXTRACT " + new GroupName(hello.group()) + " of " + peer + " (" + caller + ")";
    onDisk(() -> AllowedTrails.require(home, hello.trail()));
    admitted = hello;
    listener.replaceEarlier(this, hello.trail().incarnation());
    return hello;
  }

  private static boolean take(RecordStream.Frame frame, ReceivedTrail trail) throws IOException {
    Event event = frame.event();
    if (event != null) {
      trail.append(event);
    } else if (frame.signal() == Wire.ROLL_OVER) {
      trail.rollOver();
    } else {
      Wire.Reached reached = Wire.body(frame, Wire.SYNC, Wire.Reached.class);
      trail.sync(reached.lsn(), reached.position());
    }
    return true;
  }

  /**
   * Turns a local disk failure into an outage that the pump is told of and retries. As an
   * IOException it would pass for a lost connection.
   */
  private static <T> T onDisk(DiskWork<T> work) {
    try {
      return work.run();
    } catch (IOException e) {
      Fault fault = Fault.of(e);
      throw new Outage(fault.code(), fault.problem(), fault.remedy(), e);
    }
  }

  boolean isAdmitted() {
    return admitted != null;
  }

  boolean writes(UUID incarnation) {
    Wire.Hello hello = admitted;
    return hello != null && hello.trail().incarnation().equals(incarnation);
  }

  /** Returns whether the handshake is overdue, or the peer has been deleted since it connected. */
  boolean mustBeDisconnected() throws IOException {
    Wire.Hello hello = admitted;
    return hello == null
        ? Instant.now().isAfter(handshakeDeadline)
        : listener.pairing().peerWith(hello.secret()) == null;
  }

  void disconnect() {
    Tls.cut(socket);
  }

  boolean awaitEnd(Duration timeout) {
    try {
      return ended.await(timeout.toNanos(), TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  @Override
  public String toString() {
    Wire.Hello hello = admitted;
    return hello == null ? caller : caller + " writes " + hello.trail().path();
  }
}
