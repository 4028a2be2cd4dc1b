package io.pgtrail.pump;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.RemoteHost;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Outage;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.runtime.security.Tls;
import io.pgtrail.trail.RecordStream;
import io.pgtrail.trail.TrailPosition;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.zip.Deflater;
import java.util.zip.DeflaterOutputStream;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;

/**
 * A pump's connection to the Manager that writes one of its trails.
 *
 * <p>It sends without waiting, and a thread of its own reads the acknowledgements. That thread also
 * cuts a connection that has been silent for too long, which frees a sender that is stuck in a
 * write. It stores nothing: after any failure the Manager's checkpoint says where to go on.
 */
final class RemoteTrail implements TrailDestination {
  private static final int CONNECT_MILLIS = 10_000;

  private final RemoteHost host;
  private final Socket socket;
  private final Traffic traffic;
  private final Deflater deflater = new Deflater(Deflater.BEST_SPEED);
  private final RecordStream.Writer out;
  private final Thread acknowledgements;
  private volatile Wire.Reached durable;
  private volatile @Nullable Fault failure;

  /** What all connections of a pump have sent, for GETTCPSTATS. */
  record Traffic(AtomicLong connections, AtomicLong bytes, AtomicLong acknowledgements) {
    Traffic() {
      this(new AtomicLong(), new AtomicLong(), new AtomicLong());
    }

    String describe() {
      return "Connections made: %s\nBytes sent: %s\nAcknowledgements: %s"
          .formatted(connections, bytes, acknowledgements);
    }
  }

  private RemoteTrail(
      RemoteHost host, Socket socket, SSLSocket tls, Wire.Hello hello, Traffic traffic)
      throws IOException {
    this.host = host;
    this.socket = socket;
    this.traffic = traffic;
    OutputStream counted =
        new FilterOutputStream(tls.getOutputStream()) {
          @Override
          public void write(byte[] bytes, int offset, int length) throws IOException {
            out.write(bytes, offset, length);
            traffic.bytes().addAndGet(length);
          }
        };
    Wire.send(new RecordStream.Writer(counted), Wire.HELLO, hello);
    RecordStream.Reader in =
        new RecordStream.Reader(
            new BufferedInputStream(tls.getInputStream()), Wire.MAX_SIGNAL_BYTES);
    durable = answer(in, Wire.WELCOME);
    out =
        new RecordStream.Writer(
            hello.compress()
                ? new DeflaterOutputStream(counted, deflater, 16 * 1024, true)
                : counted);
    traffic.connections().incrementAndGet();
    acknowledgements = Daemons.named("acknowledgements").newThread(() -> readAcknowledgements(in));
  }

  /**
   * Connects and greets. The secret is passed to {@code hello} only after the Manager's certificate
   * has been checked, so that an impostor never sees it.
   */
  static RemoteTrail open(
      RemoteHost host, Pairing.Token token, Function<String, Wire.Hello> hello, Traffic traffic) {
    Socket socket = new Socket();
    try {
      RemoteTrail trail =
          new RemoteTrail(
              host, socket, connect(socket, host, token), hello.apply(token.secret()), traffic);
      trail.acknowledgements.start();
      return trail;
    } catch (IOException | RuntimeException e) {
      Tls.cut(socket);
      throw toFault(e, host);
    }
  }

  /** Tries the TLS handshake alone, which touches no trail. */
  static void probe(RemoteHost host, Pairing.Token token) {
    try (Socket socket = new Socket()) {
      connect(socket, host, token);
    } catch (IOException e) {
      throw toFault(e, host);
    }
  }

  private static SSLSocket connect(Socket socket, RemoteHost host, Pairing.Token token)
      throws IOException {
    socket.setTcpNoDelay(true);
    socket.connect(new InetSocketAddress(host.host(), host.port()), CONNECT_MILLIS);
    socket.setSoTimeout(Math.toIntExact(host.timeout().toMillis()));
    return Tls.connect(socket, host, token.fingerprint());
  }

  private Wire.Reached answer(RecordStream.Reader in, int expected) throws IOException {
    RecordStream.Frame frame = in.next();
    if (frame.signal() == Wire.REFUSED) {
      throw Wire.body(frame, Wire.REFUSED, Wire.Refusal.class).asFault(host);
    }
    return Wire.body(frame, expected, Wire.Reached.class);
  }

  private void readAcknowledgements(RecordStream.Reader in) {
    try {
      while (true) {
        durable = answer(in, Wire.ACK);
        traffic.acknowledgements().incrementAndGet();
      }
    } catch (IOException | RuntimeException e) {
      failure = toFault(e, host);
      Tls.cut(socket);
    }
  }

  private static Fault toFault(Exception failure, RemoteHost host) {
    if (failure instanceof RecordStream.Malformed) {
      return Wire.malformed(failure.getMessage());
    }
    if (failure instanceof IOException) {
      String why =
          failure instanceof EOFException
              ? "it closed the connection"
              : failure instanceof SocketTimeoutException
                  ? "it does not answer"
                  : failure instanceof UnknownHostException
                      ? "the name is unknown"
                      : failure.getMessage();
      return new Outage(
          Code.MANAGER_UNREACHABLE,
          "Manager on " + host + " cannot be reached: " + why + ".",
          "Check that it runs, that ADD PEER was run there, and that nothing blocks the port.",
          failure);
    }
    return Fault.of(failure);
  }

  @Override
  public Wire.Reached durable() {
    Fault found = failure;
    if (found != null) {
      throw found;
    }
    return durable;
  }

  @Override
  public void append(Event event) {
    try {
      out.event(event);
    } catch (IOException e) {
      throw broken(e);
    }
  }

  @Override
  public void sync(Lsn lsn, TrailPosition position) {
    try {
      Wire.send(out, Wire.SYNC, new Wire.Reached(Wire.VERSION, lsn, position, TrailPosition.START));
    } catch (IOException e) {
      throw broken(e);
    }
  }

  @Override
  public void rollOver() {
    try {
      out.signal(Wire.ROLL_OVER, new byte[0]);
    } catch (IOException e) {
      throw broken(e);
    }
  }

  /**
   * Explains a failed write. It prefers the failure that the acknowledgement thread saw, since
   * Manager may have sent its reason before closing the connection.
   */
  private Fault broken(IOException cause) {
    try {
      acknowledgements.join(1000);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return requireNonNullElse(failure, toFault(cause, host));
  }

  @Override
  public void close() {
    Tls.cut(socket);
    deflater.end();
  }
}
