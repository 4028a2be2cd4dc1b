package io.pgtrail.cli;

import io.pgtrail.admin.setup.CredentialAdmin;
import io.pgtrail.config.Login;
import io.pgtrail.config.syntax.Secrets;
import io.pgtrail.config.syntax.Words;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The credential store, and logging in. */
final class CredentialCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "ADD CREDENTIALSTORE",
              "",
              "Creates the encrypted store for database logins.",
              CredentialCommands::add),
          new Command(
              "ALTER CREDENTIALSTORE",
              "{ADD | REPLACE | DELETE} USER address [PASSWORD p] [ALIAS a] [DOMAIN d]",
              "Stores, changes or removes a login. The address is user@host:port/db, or a postgresql:// or JDBC URL. On a terminal, a missing password is asked for.",
              CredentialCommands::alter),
          new Command(
              "INFO CREDENTIALSTORE",
              "[DOMAIN d]",
              "Lists the aliases, without passwords.",
              CredentialCommands::info),
          new Command(
              "DBLOGIN",
              "[SOURCEDB dsn] {USERIDALIAS a [DOMAIN d] | USERID u [, PASSWORD p]}",
              "Chooses the database that the following commands work on.",
              CredentialCommands::logIn));

  private CredentialCommands() {}

  private static void add(Words words, Session session) throws IOException {
    words.end();
    boolean created = session.admin().credentials().createStore();
    session
        .output()
        .show(
            Map.of("created", created),
            created ? "Credential store created." : "Credential store already exists.");
  }

  private static void alter(Words words, Session session) throws IOException {
    words.confidential();
    String action =
        Stream.of("ADD", "REPLACE", "DELETE")
            .filter(words::accept)
            .findFirst()
            .orElseThrow(() -> words.unexpected("ADD, REPLACE or DELETE"));
    words.expect("USER");
    String address = words.address("a user, as user@host:port/db");
    String password = null;
    String alias = null;
    String domain = Login.DEFAULT_DOMAIN;
    while (!words.atEnd()) {
      if (words.accept("PASSWORD")) {
        password = words.secret();
      } else if (words.accept("ALIAS")) {
        alias = words.word("an alias");
      } else if (words.accept("DOMAIN")) {
        domain = words.word("a domain");
      } else {
        words.end();
      }
    }
    CredentialAdmin credentials = session.admin().credentials();
    CredentialAdmin.Alias altered =
        action.equals("DELETE")
            ? credentials.delete(address, alias, domain)
            : credentials.put(
                address,
                password != null || Secrets.holdsOne(address)
                    ? password
                    : session.prompts().password(),
                alias,
                domain,
                action.equals("REPLACE"));
    session.output().show(altered, "Credential store altered.");
  }

  private static void info(Words words, Session session) throws IOException {
    String domain = words.accept("DOMAIN") ? words.word("a domain") : null;
    words.end();
    List<CredentialAdmin.Alias> aliases = session.admin().credentials().list(domain);
    if (aliases.isEmpty()) {
      session.output().say("No information found in credential store.");
    }
    String shownDomain = "";
    for (CredentialAdmin.Alias alias : aliases) {
      String heading = alias.domain().equals(shownDomain) ? "" : "Domain: " + alias.domain() + "\n";
      session
          .output()
          .show(alias, heading + "\n  Alias: " + alias.alias() + "\n  Userid: " + alias.login());
      shownDomain = alias.domain();
    }
  }

  private static void logIn(Words words, Session session) throws IOException {
    session.admin().logOut();
    Login login = Login.NONE.amend(words);
    words.end();
    if (!login.isGiven()) {
      throw words.unexpected("USERIDALIAS or USERID");
    }
    String user = login.user();
    if (user != null && login.password() == null && !Secrets.holdsOne(user)) {
      login = new Login(login.dsn(), null, login.domain(), user, session.prompts().password());
    }
    session.admin().logIn(login);
    session
        .output()
        .show(
            Map.of("login", String.valueOf(session.admin().login())),
            "Successfully logged into database.");
  }
}
