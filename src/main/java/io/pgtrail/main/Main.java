package io.pgtrail.main;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.cli.Output;
import io.pgtrail.cli.Session;
import io.pgtrail.extract.Extract;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.home.GroupKind;
import io.pgtrail.home.GroupName;
import io.pgtrail.home.Home;
import io.pgtrail.params.Secrets;
import io.pgtrail.params.TextInput;
import io.pgtrail.process.GroupProcess;
import io.pgtrail.process.Release;
import io.pgtrail.replicat.Replicat;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Decides from the command line whether this process is a shell, one command, or a group. */
@CommandLine.Command(
    name = "pgtrail",
    customSynopsis = {
      "pgtrail [OPTIONS]                  the shell; reads a pipe if there is one",
      "       pgtrail [OPTIONS] COMMAND...       one command, such as: info all",
      "       pgtrail [OPTIONS] extract NAME     a group in the foreground",
      "       pgtrail [OPTIONS] replicat NAME"
    },
    description =
        "Change data capture and replication for PostgreSQL. 'pgtrail help' lists the commands.")
public final class Main {
  private static final int FAILED = 1;
  private static final int BAD_USAGE = 2;

  private static final Map<String, GroupProcess.Stage> STAGES =
      Map.of("EXTRACT", Extract::run, "REPLICAT", Replicat::run);

  @Option(
      names = "--home",
      paramLabel = "DIR",
      description = "The home. Default: PGTRAIL_HOME, else the working directory.")
  private @Nullable Path homeOption;

  @Option(names = "--json", description = "Print one line of JSON for each command.")
  private boolean json;

  @Option(names = "--background", hidden = true)
  private boolean background;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this help.")
  private boolean help;

  @Option(names = "--version", versionHelp = true, description = "Show the version.")
  private boolean version;

  @Parameters(hidden = true)
  private List<String> words = new ArrayList<>();

  private final PrintStream out = utf8(FileDescriptor.out);
  private final PrintStream err = utf8(FileDescriptor.err);

  private Main() {}

  public static void main(String[] arguments) {
    System.exit(new Main().run(arguments));
  }

  private int run(String[] arguments) {
    CommandLine commandLine = new CommandLine(this).setExpandAtFiles(false);
    try {
      commandLine.parseArgs(arguments);
      if (help || version) {
        out.print(help ? commandLine.getUsageMessage() : "pgtrail " + Release.version() + "\n");
        return 0;
      }
      return dispatch(home());
    } catch (CommandLine.ParameterException e) {
      Output.text(err)
          .tell(
              Code.BAD_COMMAND,
              Secrets.mask(String.valueOf(e.getMessage())) + "\npgtrail --help lists the options.");
      return BAD_USAGE;
    } catch (IOException | RuntimeException e) {
      Fault fault = Fault.of(e);
      Output.text(err).tell(fault.code(), fault.text());
      return FAILED;
    }
  }

  private Home home() {
    Path root =
        homeOption != null ? homeOption : Path.of(System.getenv().getOrDefault("PGTRAIL_HOME", ""));
    return new Home(root, System.getenv());
  }

  private int dispatch(Home home) throws IOException {
    String first = words.isEmpty() ? "" : words.get(0).toUpperCase(Locale.ROOT);
    GroupProcess.Stage stage = STAGES.get(first);
    if (stage != null) {
      if (words.size() != 2) {
        throw new Fault(
            Code.BAD_COMMAND,
            "pgtrail " + words.get(0) + " takes the name of one group.",
            "pgtrail info all lists them.");
      }
      return GroupProcess.run(
          home,
          GroupKind.valueOf(first),
          new GroupName(words.get(1)),
          stage,
          background ? null : err);
    }
    Session session = new Session(home, json ? Output.json(out) : Output.text(out), () -> null);
    session.runAll(
        words.isEmpty()
            ? TextInput.reader(System.in).lines().iterator()
            : List.of(String.join(" ", words)).iterator());
    return session.hasFailed() ? FAILED : 0;
  }

  /** Whatever the locale: a service often has none, and names would turn into question marks. */
  private static PrintStream utf8(FileDescriptor descriptor) {
    return new PrintStream(new FileOutputStream(descriptor), true, UTF_8);
  }
}
