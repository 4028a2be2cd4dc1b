package io.pgtrail.command;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.GroupSelector;
import io.pgtrail.command.output.Output;
import io.pgtrail.config.syntax.Confinement;
import io.pgtrail.config.syntax.Line;
import io.pgtrail.config.syntax.Secrets;
import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.log.Log;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs commands under their {@link Policy}. As in GGSCI, a failed one does not stop the next. */
public final class Session {
  private static final int MAX_COMMAND_CHARACTERS = 64 * 1024;
  private static final int MAX_OBEY_NESTING = 16;

  /** What a command does for each group that it names. */
  @FunctionalInterface
  public interface GroupAction {
    void run(Group group, Session session) throws IOException;
  }

  private final Admin admin;
  private final Output output;
  private final Prompts prompts;
  private final CommandHistory history = new CommandHistory();
  private Policy.Prompt lastPrompt = Policy.Prompt.NONE;
  private final Deque<Path> obeying = new ArrayDeque<>();
  private int firstLine;
  private @Nullable Log log;
  private int failures;
  private boolean exited;
  private final @Nullable RemoteUser remoteUser;
  private @Nullable RemoteHome remote;
  private boolean connectFailed;

  public Session(Home home, Output output, Prompts prompts) {
    this(home, output, prompts, null);
  }

  /** With a {@code remoteUser}, the commands come from another host. */
  public Session(Home home, Output output, Prompts prompts, @Nullable RemoteUser remoteUser) {
    this.remoteUser = remoteUser;
    this.output = output;
    this.prompts = prompts;
    this.admin = new Admin(home, this::tell);
  }

  public Admin admin() {
    return admin;
  }

  public Home home() {
    return admin.home();
  }

  public Output output() {
    return output;
  }

  /** Shows one result: JSON output takes {@code facts}, and text output takes {@code text}. */
  public void show(Object facts, String text) {
    output.show(facts, text);
  }

  public Prompts prompts() {
    return prompts;
  }

  public boolean hasRemoteUser() {
    return remoteUser != null;
  }

  /** Returns the home that CONNECT chose, or null if commands run in this one. */
  public @Nullable RemoteHome remote() {
    if (connectFailed) {
      throw new Fault(
          Code.NOT_LOGGED_IN,
          "The last CONNECT failed, so this command has no home to act on.",
          "CONNECT again, or DISCONNECT to work in this one.");
    }
    return remote;
  }

  /** Sends later commands to another home, or with null to this one again. */
  public void connect(@Nullable RemoteHome other) {
    if (remote != null) {
      remote.logOut();
    }
    remote = other;
    connectFailed = false;
  }

  public void failToConnect() {
    connect(null);
    connectFailed = true;
  }

  public CommandHistory history() {
    return history;
  }

  public String prompt() {
    Object login = remote != null ? remote.title() : admin.login();
    int number = history.lines().size() + 1;
    return "pgtrail" + (login == null ? "" : " (" + login + ")") + " " + number + "> ";
  }

  public boolean hasFailed() {
    return failures > 0;
  }

  public void exit() {
    exited = remoteUser == null;
    connect(null);
  }

  /** Runs the commands of a file, which may obey other files. */
  public void obey(Path file) throws IOException {
    if (obeying.contains(file) || obeying.size() == MAX_OBEY_NESTING) {
      throw new Fault(
          Code.BAD_COMMAND,
          file + " obeys itself, or files nest more than " + MAX_OBEY_NESTING + " deep.",
          "Remove the cycle.");
    }
    obeying.push(file);
    try {
      runAll(TextInput.lines(file).iterator());
    } finally {
      obeying.pop();
    }
  }

  /** Runs the commands of a script, joining lines that end in {@code &} or a backslash. */
  public void runAll(Iterator<String> lines) {
    StringBuilder command = new StringBuilder();
    for (int number = 1; !exited && lines.hasNext(); number++) {
      String raw = lines.next();
      if (command.isEmpty()) {
        firstLine = number;
      }
      if (command.isEmpty() && CommandTable.isVerbatim(raw)) {
        run(raw.strip());
        continue;
      }
      Line line = Line.scan(raw, 0);
      boolean continues = line.isContinued() || line.skeleton().endsWith(" \\");
      int dropped = continues || line.skeleton().endsWith(";") ? 1 : 0;
      command.append(line.text(), 0, line.text().length() - dropped).append(' ');
      if (!continues || !lines.hasNext() || command.length() > MAX_COMMAND_CHARACTERS) {
        run(command.toString().strip());
        command.setLength(0);
      }
    }
  }

  private void run(String typed) {
    if (typed.isEmpty() || (lastPrompt.skipsYes() && Prompts.isYes(typed))) {
      return;
    }
    String text = typed.startsWith("!") ? recall(typed.substring(1).strip()) : typed;
    int failuresBefore = failures;
    Invocation invocation = resolve(text);
    if (invocation != null) {
      execute(invocation, text);
    }
    lastPrompt = invocation == null ? Policy.Prompt.NONE : invocation.policy().prompt();
    output.finish(
        invocation == null ? "" : invocation.command().name(), failures == failuresBefore);
  }

  /** Reports the error and returns null if the text is no command. */
  private @Nullable Invocation resolve(String text) {
    try {
      if (text.length() > MAX_COMMAND_CHARACTERS) {
        throw new Fault(
            Code.BAD_COMMAND,
            "The command is longer than " + MAX_COMMAND_CHARACTERS + " characters.",
            "Check that this is a file of commands.");
      }
      if (obeying.isEmpty()) {
        history.add(text);
      }
      return Invocation.of(text);
    } catch (RuntimeException e) {
      fail(Fault.of(e));
      return null;
    }
  }

  private void execute(Invocation invocation, String text) {
    Policy policy = invocation.policy();
    int failuresBefore = failures;
    RemoteHome manager = null;
    try {
      if (remoteUser != null) {
        remoteUser.authorize(invocation);
        invocation.arguments().within(new Confinement(home().root()));
        if (policy.audit() == Policy.Audit.BEFORE_AND_AFTER) {
          log().tell(Code.COMMAND_RUN, remoteUser + " began: " + invocation.command().name());
        }
      }
      manager = policy.forwarding() == Policy.Forwarding.LOCAL ? null : remote();
      if (manager == null) {
        invocation.run(this);
      } else {
        forward(manager, policy.prompt(), text);
      }
      invocation.arguments().notes().forEach(note -> tell(Code.PARAMETER_UNNEEDED, note));
    } catch (IOException | RuntimeException e) {
      fail(Fault.of(e));
    }
    // A forwarded command is audited by the Manager that ran it.
    if (manager == null && policy.audit() != Policy.Audit.NONE) {
      audit(invocation, text, failures > failuresBefore);
    }
  }

  private void audit(Invocation invocation, String text, boolean failed) {
    // A command that failed may have a password in a place where masking would not find it.
    boolean hidesArguments =
        invocation.arguments().isConfidential() || (failed && Secrets.mayHoldOne(text));
    Object user = requireNonNullElse(remoteUser, System.getProperty("user.name"));
    String verb = remoteUser != null && failed ? " failed to run: " : " ran: ";
    String shown = hidesArguments ? invocation.command().name() + " ..." : Secrets.mask(text);
    log().tell(Code.COMMAND_RUN, user + verb + shown);
  }

  /** Prompts first, because Manager cannot ask anything while it runs the command. */
  private void forward(RemoteHome manager, Policy.Prompt prompt, String text) throws IOException {
    if (prompt == Policy.Prompt.CONFIRM_DELETE
        && prompts.isTerminal()
        && !prompts.agrees("Delete every group that matches?")) {
      return;
    }
    if (!manager.run(text, prompt == Policy.Prompt.PASSWORD ? prompts.password() : null, output)) {
      failures++;
    }
  }

  /** Expands {@code !which}. Without a match the line stays as typed, and fails as no command. */
  private String recall(String which) {
    String earlier = history.find(which);
    if (earlier == null) {
      return "!" + which;
    }
    output.say(earlier);
    return earlier;
  }

  /** Returns an action that runs for each selected group, and carries on after one that fails. */
  public static Command.Action forEach(GroupSelector selector, GroupAction action) {
    return session -> {
      List<Group> groups = selector.resolve(session.home());
      if (groups.isEmpty()) {
        session.output.say("No group matches " + String.join(", ", selector.patterns()) + ".");
      }
      for (Group group : groups) {
        try {
          action.run(group, session);
        } catch (Fault fault) {
          session.fail(fault);
        }
      }
    };
  }

  /** The error stays out of ggserr.log, where monitors would take it for a group's abend. */
  private void fail(Fault fault) {
    failures++;
    Path file = obeying.peek();
    String place = file == null ? "" : "\nThe command is in " + file + ", line " + firstLine + ".";
    output.tell(fault.code(), fault.text() + place);
  }

  private void tell(Code code, String text) {
    output.tell(code, text);
    if (code.severity() != Code.Severity.ERROR) {
      log().tell(code, text);
    }
  }

  private synchronized Log log() {
    if (log == null) {
      log = new Log(home(), "SHELL");
    }
    return log;
  }
}
