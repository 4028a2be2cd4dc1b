package io.pgtrail.main;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.cli.Keyboard;
import io.pgtrail.cli.Logdump;
import io.pgtrail.cli.PeekTool;
import io.pgtrail.cli.ReplicateTool;
import io.pgtrail.cli.Tail;
import io.pgtrail.cli.Tool;
import io.pgtrail.cli.UndoTool;
import io.pgtrail.command.Prompts;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.Output;
import io.pgtrail.config.syntax.Secrets;
import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.GroupProcess;
import io.pgtrail.runtime.Release;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Home;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.IntStream;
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
      "       pgtrail [OPTIONS] replicat NAME",
      "       pgtrail [OPTIONS] manager",
      "       pgtrail [OPTIONS] replicate --help from two addresses to a running copy",
      "       pgtrail [OPTIONS] logdump --help   what trails hold",
      "       pgtrail [OPTIONS] tail --help      a trail's changes as they arrive",
      "       pgtrail [OPTIONS] peek --help      what waits in a slot",
      "       pgtrail [OPTIONS] undo NAME        the SQL that reverses a Replicat's next transaction"
    },
    description =
        "Change data capture and replication for PostgreSQL. 'pgtrail help' lists the commands.")
public final class Main {
  private static final int FAILED = 1;
  private static final int BAD_USAGE = 2;

  private static final Set<String> KINDS = Set.of("EXTRACT", "REPLICAT", "MANAGER");

  @Option(
      names = "--home",
      scope = CommandLine.ScopeType.INHERIT,
      paramLabel = "DIR",
      description = "The home. Default: PGTRAIL_HOME, else the working directory.")
  private @Nullable Path homeOption;

  @Option(
      names = "--json",
      scope = CommandLine.ScopeType.INHERIT,
      description = "Print one line of JSON for each command, or for each message of a group.")
  private boolean json;

  @Option(names = "--background", hidden = true)
  private boolean background;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = CommandLine.ScopeType.INHERIT,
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
    String first = firstWord(arguments);
    // Only the requested tool is registered, since picocli's reflection slows every start.
    Tool tool =
        switch (first) {
          case "logdump" -> new Logdump();
          case "tail" -> new Tail();
          case "peek" -> new PeekTool();
          case "undo" -> new UndoTool();
          case "replicate" -> new ReplicateTool();
          default -> null;
        };
    try {
      if (tool == null && Arrays.stream(arguments).noneMatch(word -> word.startsWith("-"))) {
        // Without options there is nothing for picocli to do, and loading it takes a sixth of a
        // start.
        words = List.of(arguments);
      } else {
        CommandLine commandLine = parse(arguments, tool);
        if (help || version) {
          out.print(
              help
                  ? commandLine.getSubcommands().getOrDefault(first, commandLine).getUsageMessage()
                  : "pgtrail " + Release.version() + "\n");
          return 0;
        }
      }
      Home home = home();
      if (tool != null) {
        return tool.run(home, output(), Keyboard.ifPresent()) ? 0 : FAILED;
      }
      return KINDS.contains(first.toUpperCase(Locale.ROOT))
          ? runGroup(home, GroupKind.valueOf(first.toUpperCase(Locale.ROOT)))
          : runShell(home);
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

  private CommandLine parse(String[] arguments, @Nullable Tool tool) {
    CommandLine commandLine = new CommandLine(this);
    if (tool != null) {
      commandLine.addSubcommand(tool);
    }
    commandLine.setExpandAtFiles(false).parseArgs(arguments);
    return commandLine;
  }

  private Home home() {
    Path root =
        homeOption != null ? homeOption : Path.of(System.getenv().getOrDefault("PGTRAIL_HOME", ""));
    return new Home(root, System.getenv());
  }

  private static String firstWord(String[] arguments) {
    return IntStream.range(0, arguments.length)
        .filter(
            i -> !arguments[i].startsWith("-") && (i == 0 || !arguments[i - 1].equals("--home")))
        .mapToObj(i -> arguments[i])
        .findFirst()
        .orElse("");
  }

  private Output output() {
    return json ? Output.json(out) : Output.text(out);
  }

  private int runGroup(Home home, GroupKind kind) {
    if (words.size() != (kind == GroupKind.MANAGER ? 1 : 2)) {
      throw new Fault(
          Code.BAD_COMMAND,
          "pgtrail "
              + words.get(0)
              + (kind == GroupKind.MANAGER ? " takes no name." : " takes the name of one group."),
          "pgtrail info all lists the groups.");
    }
    return GroupProcess.run(
        home,
        kind,
        kind == GroupKind.MANAGER ? GroupName.MANAGER : new GroupName(words.get(1)),
        run -> Stages.run(run, background),
        background ? null : err,
        json);
  }

  private int runShell(Home home) throws IOException {
    Keyboard keyboard = Keyboard.ifPresent();
    Session session = new Session(home, output(), requireNonNullElse(keyboard, Prompts.NONE));
    warnOfRoot(home);
    if (words.isEmpty() && keyboard != null) {
      session.runAll(keyboard.commands(session));
      return 0;
    }
    session.runAll(
        words.isEmpty()
            ? TextInput.reader(System.in).lines().iterator()
            : List.of(String.join(" ", words)).iterator());
    return session.hasFailed() ? FAILED : 0;
  }

  private void warnOfRoot(Home home) throws IOException {
    Path checkpoints = home.resolve("dirchk");
    String owner =
        "root".equals(System.getProperty("user.name")) && Files.exists(checkpoints)
            ? Files.getOwner(checkpoints).getName()
            : "root";
    if (!owner.equals("root")) {
      Output.text(err)
          .tell(
              Code.HOME_OWNER,
              "This home belongs to %s, who cannot change the files that root makes in it. Run the shell as that user."
                  .formatted(owner));
    }
  }

  /** Forces UTF-8, since a service often has no locale and names would print as question marks. */
  private static PrintStream utf8(FileDescriptor descriptor) {
    return new PrintStream(new FileOutputStream(descriptor), true, UTF_8);
  }
}
