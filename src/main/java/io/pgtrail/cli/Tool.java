package io.pgtrail.cli;

import io.pgtrail.command.output.Output;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A subcommand, {@code pgtrail NAME}, that has its own command-line options. */
public interface Tool {
  /** Returns whether it succeeded. {@code keyboard} is null if there is no terminal. */
  boolean run(Home home, Output output, @Nullable Keyboard keyboard) throws IOException;
}
