package io.pgtrail.cli;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.GroupSelector;
import io.pgtrail.config.syntax.Confinement;
import io.pgtrail.config.syntax.Line;
import io.pgtrail.config.syntax.Secrets;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.log.Log;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Runs commands one after another. A failed one is reported, and the next still runs, as in GGSCI.
 */
public final class Session {
  private static final int MAX_COMMAND_CHARACTERS = 64 * 1024;

  /** Those that stay on this host after a CONNECT. */
  private static final Pattern OF_THIS_HOST =
      Pattern.compile("CONNECT|DISCONNECT|OBEY|SHELL|EDIT PARAMS|HELP|HISTORY|EXIT");

  /** Something done for one of several groups. */
  @FunctionalInterface
  interface GroupAction {
    void run(Group group) throws IOException;
  }

  private final Admin admin;
  private final Output output;
  private final Prompts prompts;
  private final List<String> history = new ArrayList<>();
  private String lastCommand = "";
  private final Deque<Path> obeying = new ArrayDeque<>();
  private int firstLine;
  private @Nullable Log log;
  private int failures;
  private boolean exited;
  private final @Nullable Visitor visitor;
  private @Nullable RemoteHome remote;
  private boolean connectFailed;

  public Session(Home home, Output output, Prompts prompts) {
    this(home, output, prompts, null);
  }

  /** With a {@code visitor}, the commands come from another host. */
  public Session(Home home, Output output, Prompts prompts, @Nullable Visitor visitor) {
    this.visitor = visitor;
    this.output = output;
    this.prompts = prompts;
    this.admin = new Admin(home, this::tell);
  }

  Admin admin() {
    return admin;
  }

  Home home() {
    return admin.home();
  }

  Output output() {
    return output;
  }

  Deque<Path> obeying() {
    return obeying;
  }

  Prompts prompts() {
    return prompts;
  }

  boolean isVisited() {
    return visitor != null;
  }

  /** Null unless it is connected. */
  @Nullable RemoteHome remote() {
    if (connectFailed) {
      throw new Fault(
          Code.NOT_LOGGED_IN,
          "The last CONNECT failed, so this command has no home to act on.",
          "CONNECT again, or DISCONNECT to work in this one.");
    }
    return remote;
  }

  /** Null comes back to this home. */
  void connect(@Nullable RemoteHome other) {
    if (remote != null) {
      remote.logOut();
    }
    remote = other;
    connectFailed = false;
  }

  void failToConnect() {
    connect(null);
    connectFailed = true;
  }

  /** The commands so far, but for those that might hold a secret. */
  List<String> history() {
    return history;
  }

  /** A line that begins with no command may be a password that was meant for a prompt. */
  static boolean isFitForHistory(String line) {
    try {
      CommandTable.find(Words.ofCommand(line));
      return !Secrets.mayHoldOne(line);
    } catch (Fault noCommand) {
      return false;
    }
  }

  String prompt() {
    Object login = remote != null ? remote.title() : admin.login();
    return "pgtrail"
        + (login == null ? "" : " (" + login + ")")
        + " "
        + (history.size() + 1)
        + "> ";
  }

  public boolean hasFailed() {
    return failures > 0;
  }

  boolean hasExited() {
    return exited;
  }

  void exit() {
    exited = visitor == null;
    connect(null);
  }

  /** Runs the commands of a script, joining lines that end in {@code &} or a backslash. */
  public void runAll(Iterator<String> lines) {
    StringBuilder command = new StringBuilder();
    for (int number = 1; !exited && lines.hasNext(); number++) {
      String raw = lines.next();
      if (command.isEmpty()) {
        firstLine = number;
      }
      if (command.isEmpty() && raw.matches("(?i)\\s*SH(ELL)?\\s.*")) {
        // What follows is the system shell's language, where -- and & mean something else.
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
    // GGSCI asks before these, and scripts carry the answer.
    boolean isAnswer = typed.matches("(?i)y(es)?") && lastCommand.matches("(STOP|DELETE).*");
    if (typed.isEmpty() || isAnswer) {
      return;
    }
    String text = typed.startsWith("!") ? recall(typed.substring(1).strip()) : typed;
    if (text.length() <= MAX_COMMAND_CHARACTERS && obeying.isEmpty() && isFitForHistory(text)) {
      history.add(text);
    }
    int failuresBefore = failures;
    Words words =
        Words.ofCommand(text).within(visitor == null ? null : new Confinement(home().root()));
    String name = "";
    RemoteHome there = null;
    try {
      if (text.length() > MAX_COMMAND_CHARACTERS) {
        throw words.error(
            "the command is longer than " + MAX_COMMAND_CHARACTERS + " characters.",
            "Check that this is a file of commands.");
      }
      Command command = CommandTable.find(words);
      name = command.name();
      if (visitor != null) {
        visitor.admit(name, text);
        // The line with its text comes afterwards, and never if Manager ends meanwhile.
        if (name.matches("(LOAD|VERIFY|CUTOVER|DELETE|UNREGISTER).*")) {
          log().tell(Code.COMMAND_RUN, visitor + " began: " + name);
        }
      }
      there = OF_THIS_HOST.matcher(name).matches() ? null : remote();
      if (there == null) {
        command.handler().run(words, this);
      } else {
        forward(there, name, text);
      }
      words.notes().forEach(note -> tell(Code.PARAMETER_UNNEEDED, note));
    } catch (IOException | RuntimeException e) {
      fail(Fault.of(e));
    }
    if (!name.isEmpty() && there == null && !isOnlyLooking(name, text)) {
      log()
          .tell(
              Code.COMMAND_RUN,
              requireNonNullElse(visitor, System.getProperty("user.name"))
                  + (visitor != null && failures > failuresBefore ? " failed to run: " : " ran: ")
                  // One that was refused unread has had no chance to say that it holds a secret.
                  + (words.isConfidential()
                          || (failures > failuresBefore && Secrets.mayHoldOne(text))
                      ? name + " ..."
                      : Secrets.mask(text)));
    }
    lastCommand = name;
    output.finish(name, failures == failuresBefore);
  }

  /** The other host cannot ask anything, so the questions come first. */
  private void forward(RemoteHome there, String name, String text) throws IOException {
    if (name.equals("DELETE")
        && prompts.isTerminal()
        && text.matches("(?is).*([*?]|\\bALL\\b).*")
        && !text.endsWith("!")
        && !prompts.agrees("Delete every group that matches?")) {
      return;
    }
    boolean lacksPassword =
        text.matches(
                "(?is)(ALTER\\s+CREDENTIALSTORE\\W+(ADD|REPLACE)\\s+USER|DBLOGIN\\b.*\\bUSERID)\\b.*")
            && !Secrets.holdsOne(text);
    if (!there.run(text, lacksPassword ? prompts.password() : null, output)) {
      failures++;
    }
  }

  /**
   * By its number, or the latest that begins so. One that is not there stays a line that is no
   * command.
   */
  private String recall(String which) {
    for (int number = history.size(); number > 0; number--) {
      String earlier = history.get(number - 1);
      if (which.equals(Integer.toString(number))
          || earlier.regionMatches(true, 0, which, 0, which.length())) {
        output.say(earlier);
        return earlier;
      }
    }
    return "!" + which;
  }

  /** Monitors run these every minute, and they would bury all else in the log. */
  static boolean isOnlyLooking(String command, String text) {
    return !(command.equals("STATS") && text.matches("(?is).*\\bRESET\\b.*"))
        && command.matches("(INFO|STATUS|STATS|LAG|VIEW|HELP|HISTORY|VERSIONS|CHECK|EXIT)\\b.*");
  }

  /** One group's failure does not keep the others from their turn. */
  void forEach(GroupSelector selector, GroupAction action) throws IOException {
    List<Group> groups = selector.resolve(home());
    if (groups.isEmpty()) {
      output.say("No group matches " + String.join(", ", selector.patterns()) + ".");
    }
    for (Group group : groups) {
      try {
        action.run(group);
      } catch (Fault fault) {
        fail(fault);
      }
    }
  }

  /** To the operator only: monitors take an ERROR in ggserr.log for a group's. */
  void fail(Fault fault) {
    failures++;
    Path file = obeying.peek();
    output.tell(
        fault.code(),
        fault.text()
            + (file == null ? "" : "\nThe command is in " + file + ", line " + firstLine + "."));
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
