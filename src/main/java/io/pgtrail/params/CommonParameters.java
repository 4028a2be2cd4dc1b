package io.pgtrail.params;

import java.util.HashMap;
import java.util.Map;

/**
 * What the parameter files of all groups have.
 *
 * @param environment the process's own, with SETENV's values over it
 */
public record CommonParameters(
    Location start, Login login, Map<String, String> environment, Grammar.Transcript transcript) {

  /** Collects them; each kind of group extends it. */
  static class Builder {
    final ParameterFile file;
    final String group;
    final Map<String, String> environment;
    Login login = Login.NONE;

    Builder(ParameterFile file, String group) {
      this.file = file;
      this.group = group;
      this.environment = new HashMap<>(file.environment());
    }

    CommonParameters common(Grammar.Transcript transcript) {
      return new CommonParameters(file.start(), login, Map.copyOf(environment), transcript);
    }
  }

  /** A grammar that has the common parameters. {@code kind} is the one that names the group. */
  static <B extends Builder> Grammar<B> grammar(String title, String kind) {
    return new Grammar<B>(title)
        .add(kind + " name", "The group that the file is for.", CommonParameters::groupName)
        .add(
            "USERIDALIAS alias [DOMAIN d]",
            "Logs in with an alias of the credential store.",
            login("USERIDALIAS"))
        .add(
            "USERID user[@host:port/db] [, PASSWORD p]",
            "Logs in with a password from this file, `PGPASSWORD` or `.pgpass`. Without an address, `PGHOST`, `PGPORT` and `PGDATABASE` apply.",
            login("USERID"))
        .add(
            "SOURCEDB dsn [, USERID ... | USERIDALIAS ...]",
            "Takes the address from a section of odbc.ini (`ODBCINI`, else in the home), or as `host:port/db`.",
            login("SOURCEDB"))
        .add(
            "TARGETDB dsn [, USERID ... | USERIDALIAS ...]",
            "The same as SOURCEDB.",
            login("TARGETDB"))
        .add(
            "SETENV (NAME = \"value\")",
            "Sets a variable for this group's login.",
            CommonParameters::setEnvironment)
        .harmless("GETENV", "the environment is not listed, as it may hold secrets");
  }

  private static <B extends Builder> Grammar.Parser<B> login(String clause) {
    return (words, builder) -> builder.login = builder.login.with(clause, words).amend(words);
  }

  private static void groupName(Words words, Builder builder) {
    String name = words.word("the group's name");
    if (!name.equalsIgnoreCase(builder.group)) {
      throw words.error(
          "the file is for " + name + ", but the group is " + builder.group + ".",
          "Correct the name.");
    }
  }

  private static void setEnvironment(Words words, Builder builder) {
    words.confidential();
    boolean bracketed = words.accept('(');
    String name = words.word("a variable's name", "=()");
    words.expect('=');
    builder.environment.put(name, words.word("a value", ")"));
    if (bracketed) {
      words.expect(')');
    }
  }

  @Override
  public String toString() {
    return "CommonParameters[" + start.file() + "]";
  }
}
