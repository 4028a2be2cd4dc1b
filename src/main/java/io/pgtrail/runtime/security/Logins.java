package io.pgtrail.runtime.security;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.CommonParameters;
import io.pgtrail.config.Login;
import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Spelling;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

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
        isAddress(name)
            ? new Login(null, null, Login.DEFAULT_DOMAIN, name, null)
            : new Login(null, name, Login.DEFAULT_DOMAIN, null, null));
  }

  /** Whether the text names a server, and not just a user or an alias. */
  public static boolean isAddress(String text) {
    return text.contains("@") || text.contains("://");
  }

  public static Endpoint resolve(Home home, Login login) throws IOException {
    return resolve(home, login, home.environment());
  }

  public static Endpoint resolve(Home home, Login login, Map<String, String> environment)
      throws IOException {
    String address = requireNonNullElse(login.user(), "");
    String password = login.password();
    String alias = login.alias();
    if (alias != null) {
      CredentialStore.Credential credential =
          new CredentialStore(home).require(login.domain(), alias);
      address = credential.address();
      password = credential.password();
    }
    Map<String, String> defaults = new HashMap<>(environment);
    String dsn = login.dsn();
    if (dsn != null && !isAddress(address)) {
      if (dsn.contains("/")) {
        address = address.isEmpty() && dsn.contains("://") ? dsn : address + "@" + dsn;
      } else {
        defaults.putAll(
            dataSource(home.resolve(environment.getOrDefault("ODBCINI", "odbc.ini")), dsn));
      }
    }
    return Endpoint.parse(address, password, defaults);
  }

  /** A section of odbc.ini, as libpq's environment variables. */
  private static Map<String, String> dataSource(Path file, String dsn) throws IOException {
    Map<String, Map<String, String>> sections = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    Map<String, String> section = new HashMap<>();
    for (String raw : Files.exists(file) ? TextInput.lines(file) : List.<String>of()) {
      String line = raw.replace("\uFEFF", "").strip();
      String[] keyAndValue = line.split("\\s*=\\s*", 2);
      if (line.startsWith("[") && line.endsWith("]")) {
        section =
            sections.computeIfAbsent(
                line.substring(1, line.length() - 1).strip(), name -> new HashMap<>());
      } else if (keyAndValue.length == 2 && !keyAndValue[1].isEmpty()) {
        section.put(keyAndValue[0].toLowerCase(Locale.ROOT), keyAndValue[1]);
      }
    }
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
