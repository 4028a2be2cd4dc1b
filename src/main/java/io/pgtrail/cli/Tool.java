package io.pgtrail.cli;

import io.pgtrail.command.output.Output;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A program of its own behind {@code pgtrail NAME}, with options of its own. */
public interface Tool {
  /** Returns whether it succeeded. {@code keyboard} is null off a terminal. */
  boolean run(Home home, Output output, @Nullable Keyboard keyboard) throws IOException;
}
