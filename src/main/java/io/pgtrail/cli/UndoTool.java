package io.pgtrail.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.admin.Admin;
import io.pgtrail.command.output.Output;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Home;
import java.io.BufferedWriter;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Parameters;

/** {@code pgtrail undo}: prints the SQL that reverses a transaction. */
@CommandLine.Command(
    name = "undo",
    description =
        "Prints the SQL that reverses, on the source, the transaction before which a stopped Replicat stands. It runs nothing.")
public final class UndoTool implements Tool {
  @Parameters(arity = "1..2", paramLabel = "REPLICAT", description = "The Replicat.")
  private List<String> words = new ArrayList<>();

  @Override
  public boolean run(Home home, Output output, @Nullable Keyboard keyboard) throws IOException {
    if (words.size() == 2 && !words.get(0).equalsIgnoreCase("REPLICAT")) {
      throw new Fault(
          Code.BAD_COMMAND,
          "pgtrail undo takes the name of one Replicat.",
          "pgtrail info all lists them.");
    }
    Writer out =
        new BufferedWriter(new OutputStreamWriter(new FileOutputStream(FileDescriptor.out), UTF_8));
    new Admin(home, (code, text) -> {})
        .replicats()
        .printUndo(new GroupName(words.get(words.size() - 1)), out);
    return true;
  }
}
