package io.pgtrail.runtime.security;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.CommonParameters;
import io.pgtrail.config.Login;
import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Spelling;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.login.Address;
import io.pgtrail.postgres.login.LoginFiles;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Turns what DBLOGIN or a parameter file says into a database and a password. */
public final class Logins {

  private Logins() {}

  /** The login of a group, which must have one. */
  public static Endpoint resolve(Home home, CommonParameters parameters) throws IOException {
    if (!parameters.login().isGiven()) {
      throw parameters
          .start()
          .error(
              "the file does not say which database to log in to.",
              "Add USERIDALIAS and an alias of the credential store.");
    }
    return resolve(home, parameters.login(), parameters.environment());
  }

  /** The login in an Extract's parameter file. */
  public static Endpoint ofExtract(Home home, Group extract) throws IOException {
    return resolve(home, extract.extractParameters(home).common());
  }

  /** {@code name} is an address, or an alias in the default domain. */
  public static Endpoint named(Home home, String name) throws IOException {
    return resolve(
        home,
        Address.namesServer(name)
            ? new Login(null, null, Login.DEFAULT_DOMAIN, name, null)
            : new Login(null, name, Login.DEFAULT_DOMAIN, null, null));
  }

  public static Endpoint resolve(Home home, Login login) throws IOException {
    return resolve(home, login, home.environment());
  }

  public static Endpoint resolve(Home home, Login login, Map<String, String> environment)
      throws IOException {
    String alias = login.alias();
    CredentialStore.Credential stored =
        alias == null ? null : new CredentialStore(home).require(login.domain(), alias);
    String address = stored != null ? stored.address() : requireNonNullElse(login.user(), "");
    Map<String, String> defaults = new HashMap<>(environment);
    String dsn = login.dsn();
    if (dsn != null && !dsn.contains("/") && !Address.namesServer(address)) {
      defaults.putAll(
          dataSource(home.resolve(environment.getOrDefault("ODBCINI", "odbc.ini")), dsn));
    }
    UnaryOperator<String> completion =
        user ->
            dsn == null || !dsn.contains("/") || Address.namesServer(user)
                ? user
                : user.isEmpty() && dsn.contains("://") ? dsn : user + "@" + dsn;
    return stored != null
        ? new StoredLogin(home, stored, completion, defaults).endpoint()
        : Endpoint.parse(completion.apply(address), login.password(), defaults);
  }

  /** Returns where a stored login fetches its password; null if it has the password itself. */
  public static @Nullable PasswordSource passwordSourceOf(Endpoint endpoint) {
    return endpoint.store() != null && endpoint.store().original() instanceof StoredLogin stored
        ? stored.latest().passwordSource()
        : null;
  }

  /** A section of odbc.ini, as libpq's environment variables. */
  private static Map<String, String> dataSource(Path file, String dsn) throws IOException {
    Map<String, Map<String, String>> sections = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    sections.putAll(LoginFiles.sections(Files.exists(file) ? TextInput.lines(file) : List.of()));
    Map<String, String> keys = sections.get(dsn);
    if (keys == null) {
      throw new Fault(
          Code.BAD_ADDRESS,
          "The data source " + dsn + " is not in " + file + ".",
          Spelling.suggestion(dsn, sections.keySet())
              + "Point ODBCINI at the file that has it, or write the address as host:port/db.");
    }
    Map<String, String> variables = new HashMap<>();
    if (!keys.getOrDefault("encryptionmethod", "0").equals("0")) {
      variables.put(
          "PGSSLMODE",
          keys.getOrDefault("validateservercertificate", "1").equals("0")
              ? "require"
              : "verify-full");
    }
    keys.forEach(
        (key, value) -> {
          switch (key) {
            case "database" -> variables.put("PGDATABASE", value);
            case "hostname", "servername" -> variables.put("PGHOST", value);
            case "portnumber", "port" -> variables.put("PGPORT", value);
            case "logonid", "username" -> variables.put("PGUSER", value);
            case "password" -> variables.put("PGPASSWORD", value);
            case "sslmode" -> variables.put("PGSSLMODE", value);
            case "truststore" -> variables.put("PGSSLROOTCERT", value);
            default -> {}
          }
        });
    return variables;
  }
}
