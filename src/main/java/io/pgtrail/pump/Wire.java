package io.pgtrail.pump;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.config.RemoteHost;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Outage;
import io.pgtrail.model.SourceId;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.trail.RecordStream;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.encryption.Encryption;
import java.io.IOException;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The signals that a pump and a Manager exchange between a trail's records.
 *
 * <p>The pump says HELLO, and gets WELCOME or REFUSED. Then it sends records, and a SYNC between
 * transactions now and then, without waiting; each SYNC gets an ACK once it is durable.
 */
public final class Wire {
  static final int VERSION = 1;

  /**
   * A HELLO that asks for encryption has this version, so that a Manager which cannot do that
   * refuses it.
   */
  static final int ENCRYPTING_VERSION = 2;

  /** The limit for a frame before the sender is known, and for all that Manager sends. */
  static final int MAX_SIGNAL_BYTES = 8192;

  static final int HELLO = 0;
  static final int WELCOME = 1;
  static final int REFUSED = 2;
  static final int SYNC = 3;
  static final int ACK = 4;
  static final int ROLL_OVER = 5;

  private Wire() {}

  /**
   * Who is calling, and for which trail.
   *
   * @param upstream the incarnation of the trail that the pump reads
   * @param compress whether the pump deflates all that it sends after this
   * @param encryption how Manager is to store the trail; null from a pump of version 1
   */
  public record Hello(
      int version,
      String secret,
      String group,
      Group.Output trail,
      SourceId source,
      UUID upstream,
      boolean compress,
      @Nullable Encryption encryption) {
    @Override
    public String toString() {
      return "Hello[" + group + "]";
    }
  }

  /**
   * A place between two transactions, in SYNC, ACK and WELCOME.
   *
   * @param position in the trail that the pump reads
   * @param end the durable end of the trail that it writes; not known yet in a SYNC
   */
  public record Reached(int version, Lsn lsn, TrailPosition position, TrailPosition end) {}

  /** Why Manager ends the connection; {@code passing} if trying again may help. */
  public record Refusal(int version, String code, String problem, String remedy, boolean passing) {
    static Refusal of(Fault fault) {
      return new Refusal(
          VERSION, fault.code().id(), fault.problem(), fault.remedy(), fault instanceof Outage);
    }

    Fault asFault(RemoteHost host) {
      Code known = Code.find(code).orElse(Code.BAD_FRAME);
      String text = "Manager on " + host + " says: " + problem;
      return passing ? new Outage(known, text, remedy) : new Fault(known, text, remedy);
    }
  }

  static void send(RecordStream.Writer out, int signal, Object body) throws IOException {
    out.signal(signal, Json.line(body).getBytes(UTF_8));
  }

  static <T> T body(RecordStream.Frame frame, int signal, Class<T> type) throws IOException {
    if (frame.signal() != signal) {
      throw malformed("a frame came out of turn");
    }
    try {
      return Json.decode(frame.body(), type, ENCRYPTING_VERSION, "The other end's protocol");
    } catch (Fault fault) {
      throw fault.code() == Code.FORMAT_TOO_NEW ? fault : malformed("a signal cannot be read");
    }
  }

  static Fault malformed(@Nullable String why) {
    return new Fault(
        Code.BAD_FRAME,
        "The connection was ended, since " + why + ".",
        "Nothing is lost. For a large row, give Manager the same heap as the pump; otherwise check that both are pgtrail, of the same release.");
  }
}
