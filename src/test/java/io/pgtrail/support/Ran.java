package io.pgtrail.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import java.io.OutputStream;

/** How a program or a script ended, and all that it printed. */
public record Ran(int status, String output) {
  public static Ran of(ProcessBuilder command, String input) {
    return Scratch.unchecked(
        () -> {
          Process process = command.redirectErrorStream(true).start();
          try (OutputStream in = process.getOutputStream()) {
            in.write(input.getBytes(UTF_8));
          }
          String output = new String(process.getInputStream().readAllBytes(), UTF_8);
          return new Ran(process.waitFor(), output);
        });
  }

  /** The output of a success. */
  public String orFail() {
    assertThat(status).as("exit status, after:%n%s", output).isZero();
    return output;
  }

  /** The output of a failure, which must be an operator's message and not a programmer's. */
  public String failure() {
    assertThat(status).as("exit status, after:%n%s", output).isNotZero();
    assertThat(output)
        .containsPattern("ERROR +(PGT|OGG)-\\d{5}")
        .doesNotContain("\tat ", "Exception", Code.DEFECT.id());
    return output;
  }
}
