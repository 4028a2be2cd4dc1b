package io.pgtrail.pump;

import io.pgtrail.model.Lsn;
import io.pgtrail.model.SourceId;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.trail.RecordStream;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.encryption.Encryption;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.UUID;

/** The bodies of a pump's signals, for the fuzzer. */
public final class Signals {
  private Signals() {}

  public static void read(RecordStream.Frame frame) throws IOException {
    Class<?> type =
        switch (frame.signal()) {
          case Wire.HELLO -> Wire.Hello.class;
          case Wire.REFUSED -> Wire.Refusal.class;
          default -> Wire.Reached.class;
        };
    Wire.body(frame, frame.signal(), type);
  }

  public static byte[] samples() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    RecordStream.Writer out = new RecordStream.Writer(bytes);
    UUID id = new UUID(1, 2);
    Wire.send(
        out,
        Wire.HELLO,
        new Wire.Hello(
            Wire.VERSION,
            "secret",
            "P1",
            new Group.Output("dirdat/rt", true, 1, 0, id),
            new SourceId(1, "shop"),
            id,
            false,
            Encryption.NONE));
    Wire.send(
        out,
        Wire.SYNC,
        new Wire.Reached(Wire.VERSION, Lsn.ZERO, TrailPosition.START, TrailPosition.START));
    Wire.send(out, Wire.REFUSED, Wire.Refusal.of(Wire.malformed("it is a sample")));
    return bytes.toByteArray();
  }
}
