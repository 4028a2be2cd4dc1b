package io.pgtrail.command.output;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Code;
import io.pgtrail.runtime.disk.Json;
import java.io.IOException;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/** Streams a session's output to a client of the API, as one line of JSON for each item. */
public final class Relay implements Output {
  /** The {@link Output} method that produced an item. */
  public enum Kind {
    RESULT,
    TEXT,
    MESSAGE,
    END
  }

  /**
   * One line of the stream.
   *
   * @param facts a RESULT's facts, as {@code --json} prints them
   * @param code a MESSAGE's code
   * @param ok at the END of a command, whether it succeeded; the text is then its name
   */
  public record Item(
      Kind kind, String text, @Nullable Object facts, @Nullable String code, @Nullable Boolean ok) {
    public void repeat(Output output) {
      switch (kind) {
        case RESULT -> output.show(requireNonNull(facts), text);
        case TEXT -> output.say(text);
        case MESSAGE -> output.tell(Code.of(requireNonNull(code)), text);
        case END -> {}
      }
    }
  }

  private OutputStream out = OutputStream.nullOutputStream();

  public synchronized void to(OutputStream stream) {
    out = stream;
  }

  @Override
  public void show(Object facts, String text) {
    send(new Item(Kind.RESULT, text, facts, null, null));
  }

  @Override
  public void say(String text) {
    send(new Item(Kind.TEXT, text, null, null, null));
  }

  @Override
  public void tell(Code code, String text) {
    send(new Item(Kind.MESSAGE, text, null, code.id(), null));
  }

  @Override
  public void finish(String command, boolean succeeded) {
    send(new Item(Kind.END, command, null, null, succeeded));
  }

  private synchronized void send(Item item) {
    try {
      out.write((Json.line(item) + "\n").getBytes(UTF_8));
      out.flush();
    } catch (IOException clientIsGone) {
      // The command runs on without output, so that a lost client cannot leave it half done.
      out = OutputStream.nullOutputStream();
    }
  }
}
