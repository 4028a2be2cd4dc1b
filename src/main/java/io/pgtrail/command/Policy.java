package io.pgtrail.command;

/**
 * How a {@link Session} treats a command. Every command has to name its policy, so that a new one
 * cannot become available to viewers or to other hosts by omission.
 */
public record Policy(
    Access access, Audit audit, Forwarding forwarding, Prompt prompt, Content content) {
  /** For a command that changes nothing. */
  public static final Policy QUERY =
      new Policy(Access.READ, Audit.NONE, Forwarding.FORWARDED, Prompt.NONE, Content.PLAIN);

  /** For a command that changes the home, a process or a database. */
  public static final Policy CHANGE =
      new Policy(Access.WRITE, Audit.AFTER, Forwarding.FORWARDED, Prompt.NONE, Content.PLAIN);

  /** For a change whose arguments may include a password or a token. */
  public static final Policy SECRET_CHANGE = CHANGE.with(Content.SECRET);

  /** For a change that may run for a long time. */
  public static final Policy TASK =
      new Policy(
          Access.WRITE, Audit.BEFORE_AND_AFTER, Forwarding.FORWARDED, Prompt.NONE, Content.PLAIN);

  /** For a DELETE command. */
  public static final Policy REMOVAL = TASK.with(Prompt.SCRIPTED_YES);

  /** For a change that the API refuses. */
  public static final Policy HOST_CHANGE = CHANGE.with(Access.HOST_ONLY);

  /** For a command that acts on the shell's own host or session, even after a CONNECT. */
  public static final Policy LOCAL =
      new Policy(Access.HOST_ONLY, Audit.AFTER, Forwarding.LOCAL, Prompt.NONE, Content.PLAIN);

  /** Who may run the command. A shell on the host may run all of them. */
  public enum Access {
    /** Viewers and operators may run it through the API. */
    READ,
    /** Operators may run it through the API. */
    WRITE,
    /** The API refuses it: it runs a program, reads any file, manages access or ends Manager. */
    HOST_ONLY
  }

  /** When the command is written to ggserr.log. */
  public enum Audit {
    /** It is not logged, because monitors that poll would flood the log. */
    NONE,
    /** It is logged when it ends. */
    AFTER,
    /** A remote user's command is logged at its start too, in case Manager dies before its end. */
    BEFORE_AND_AFTER
  }

  /** Where the command runs after a CONNECT. */
  public enum Forwarding {
    FORWARDED,
    LOCAL
  }

  /**
   * What the session asks before it forwards the command, since Manager cannot prompt. A command
   * that runs in this process asks for itself, through {@link Prompts}.
   */
  public enum Prompt {
    NONE,
    /** Nothing is asked. GGSCI does ask, so a "y" on the next line of a script is skipped. */
    SCRIPTED_YES,
    /** A terminal has to confirm the deletion. A "y" on the next line is skipped here too. */
    CONFIRM_DELETE,
    /** The password is asked for, and sent beside the command. */
    PASSWORD;

    boolean skipsYes() {
      return this == SCRIPTED_YES || this == CONFIRM_DELETE;
    }
  }

  /** What the command's arguments are. */
  public enum Content {
    PLAIN,
    /** Any word may be a misplaced secret, so neither errors nor the audit log repeat them. */
    SECRET,
    /** They are for the system's shell, so comments and line continuations are not recognised. */
    VERBATIM
  }

  public Policy with(Access other) {
    return new Policy(other, audit, forwarding, prompt, content);
  }

  public Policy with(Prompt other) {
    return new Policy(access, audit, forwarding, other, content);
  }

  public Policy with(Content other) {
    return new Policy(access, audit, forwarding, prompt, other);
  }
}
