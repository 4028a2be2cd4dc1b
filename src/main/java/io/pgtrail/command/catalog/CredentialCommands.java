package io.pgtrail.command.catalog;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.setup.CredentialAdmin;
import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Policy.Prompt;
import io.pgtrail.command.Session;
import io.pgtrail.config.Login;
import io.pgtrail.config.syntax.Secrets;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.runtime.security.PasswordSource;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The commands for the credential store, and DBLOGIN. */
final class CredentialCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "ADD CREDENTIALSTORE",
              "",
              "Creates the encrypted store for database logins.",
              Policy.CHANGE,
              words -> CredentialCommands::createStore),
          new Command(
                  "ALTER CREDENTIALSTORE",
                  "{ADD | REPLACE | DELETE} USER address [PASSWORD p | PASSWORDCOMMAND 'program' | PASSWORDFILE path] [ALIAS a] [DOMAIN d]",
                  "Stores, changes or removes a login. The address is user@host:port/db, a postgresql:// or JDBC URL, or libpq's keywords and values in quotes. On a terminal, a missing password is asked for. A program or a file gives the password anew for each connection.",
                  Policy.SECRET_CHANGE,
                  words -> Alteration.parse(words)::run)
              .when(
                  "A password from a program or a file",
                  words -> Alteration.parse(words).passwordSource() != null,
                  Policy.SECRET_CHANGE.with(Policy.Access.HOST_ONLY))
              .when(
                  "Storing a login without a password",
                  words -> Alteration.parse(words).lacksPassword(),
                  Policy.SECRET_CHANGE.with(Prompt.PASSWORD)),
          new Command(
              "INFO CREDENTIALSTORE",
              "[DOMAIN d]",
              "Lists the aliases, without passwords.",
              Policy.QUERY,
              CredentialCommands::info),
          new Command(
                  "DBLOGIN",
                  "[SOURCEDB dsn] {USERIDALIAS a [DOMAIN d] | USERID u [, PASSWORD p]}",
                  "Chooses the database that the following commands work on.",
                  Policy.SECRET_CHANGE,
                  CredentialCommands::logIn)
              // If DBLOGIN fails, later commands must not act on the previous database.
              .withReset(session -> session.admin().logOut())
              .when(
                  "Logging in without a password",
                  words -> lacksPassword(Login.NONE.amend(words)),
                  Policy.SECRET_CHANGE.with(Prompt.PASSWORD)));

  private CredentialCommands() {}

  private static void createStore(Session session) throws IOException {
    boolean created = session.admin().credentials().createStore();
    session.show(
        Map.of("created", created),
        created ? "Credential store created." : "Credential store already exists.");
  }

  /** The arguments of ALTER CREDENTIALSTORE. */
  private record Alteration(
      String action,
      String address,
      @Nullable String password,
      @Nullable PasswordSource passwordSource,
      @Nullable String alias,
      String domain) {
    static Alteration parse(Words words) {
      String action = words.expectOneOf("ADD, REPLACE or DELETE", "ADD", "REPLACE", "DELETE");
      words.expect("USER");
      String address = words.address("a user, as user@host:port/db");
      String password = null;
      PasswordSource source = null;
      String alias = null;
      String domain = Login.DEFAULT_DOMAIN;
      while (!words.atEnd()) {
        if (words.accept("PASSWORD")) {
          password = words.secret();
        } else if (words.accept("PASSWORDCOMMAND")) {
          source = new PasswordSource(PasswordSource.Kind.PASSWORDCOMMAND, words.word("a program"));
        } else if (words.accept("PASSWORDFILE")) {
          source = new PasswordSource(PasswordSource.Kind.PASSWORDFILE, words.word("a file"));
        } else if (words.accept("ALIAS")) {
          alias = words.word("an alias");
        } else if (words.accept("DOMAIN")) {
          domain = words.word("a domain");
        } else {
          words.end();
        }
      }
      if (source != null && (password != null || Secrets.holdsOne(address))) {
        throw words.error(
            "the login has both a password and " + source.kind() + ".", "Leave one out.");
      }
      return new Alteration(action, address, password, source, alias, domain);
    }

    boolean lacksPassword() {
      return !action.equals("DELETE")
          && password == null
          && passwordSource == null
          && !Secrets.holdsOne(address);
    }

    void run(Session session) throws IOException {
      CredentialAdmin credentials = session.admin().credentials();
      String secret = lacksPassword() ? session.prompts().password() : password;
      session.show(
          action.equals("DELETE")
              ? credentials.delete(address, alias, domain)
              : credentials.put(
                  address, secret, passwordSource, alias, domain, action.equals("REPLACE")),
          "Credential store altered.");
    }

    @Override
    public String toString() {
      return action;
    }
  }

  private static Action info(Words words) {
    String domain = words.accept("DOMAIN") ? words.word("a domain") : null;
    return session -> {
      List<CredentialAdmin.Alias> aliases = session.admin().credentials().list(domain);
      if (aliases.isEmpty()) {
        session.output().say("No information found in credential store.");
      }
      String shownDomain = "";
      for (CredentialAdmin.Alias alias : aliases) {
        String heading =
            alias.domain().equals(shownDomain) ? "" : "Domain: " + alias.domain() + "\n";
        session.show(
            alias, heading + "\n  Alias: " + alias.alias() + "\n  Userid: " + alias.login());
        shownDomain = alias.domain();
      }
    };
  }

  private static Action logIn(Words words) {
    Login login = Login.NONE.amend(words);
    words.end();
    if (!login.isGiven()) {
      throw words.unexpected("USERIDALIAS or USERID");
    }
    return session -> {
      Admin admin = session.admin();
      admin.logIn(lacksPassword(login) ? login.withPassword(session.prompts().password()) : login);
      session.show(
          Map.of("login", String.valueOf(admin.login())), "Successfully logged into database.");
    };
  }

  private static boolean lacksPassword(Login login) {
    String user = login.user();
    return user != null && login.password() == null && !Secrets.holdsOne(user);
  }
}
