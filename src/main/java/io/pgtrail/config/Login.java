package io.pgtrail.config;

import io.pgtrail.config.syntax.Words;
import org.jspecify.annotations.Nullable;

/**
 * A database login, as it is written in DBLOGIN or in a parameter file.
 *
 * @param dsn a section of odbc.ini, or an address
 * @param user a name, or a name with an address
 */
public record Login(
    @Nullable String dsn,
    @Nullable String alias,
    String domain,
    @Nullable String user,
    @Nullable String password) {
  public static final String DEFAULT_DOMAIN = "OracleGoldenGate";
  public static final Login NONE = new Login(null, null, DEFAULT_DOMAIN, null, null);

  public boolean isGiven() {
    return dsn != null || alias != null || user != null;
  }

  public Login withPassword(@Nullable String given) {
    return new Login(dsn, alias, domain, user, given);
  }

  /** Returns this login, amended by all clauses that come next. */
  public Login amend(Words words) {
    Login login = this;
    for (String clause = nextClause(words); clause != null; clause = nextClause(words)) {
      login = login.with(clause, words);
    }
    return login;
  }

  private static @Nullable String nextClause(Words words) {
    words.confidential();
    if (words.accept("ENCRYPTKEY", "AES128", "AES192", "AES256", "BLOWFISH")) {
      throw words.error(
          "a password that GoldenGate encrypted cannot be decrypted here.",
          "Put the clear password in the credential store with ALTER CREDENTIALSTORE ADD USER, and use USERIDALIAS.");
    }
    return words.acceptOneOf("USERIDALIAS", "DOMAIN", "USERID", "PASSWORD", "SOURCEDB", "TARGETDB");
  }

  /** Parses the value of a clause whose keyword has been read, and returns the amended login. */
  Login with(String clause, Words words) {
    words.confidential();
    return switch (clause) {
      case "USERIDALIAS" -> new Login(dsn, words.word("an alias"), domain, null, null);
      case "DOMAIN" -> new Login(dsn, alias, words.word("a domain"), user, password);
      case "USERID" -> new Login(dsn, null, domain, words.address("a user"), password);
      case "PASSWORD" -> withPassword(words.secret());
      default -> new Login(words.address("a data source"), alias, domain, user, password);
    };
  }

  /** Leaves out the password, and the addresses that may hold one. */
  @Override
  public String toString() {
    return "Login[alias " + alias + "]";
  }
}
