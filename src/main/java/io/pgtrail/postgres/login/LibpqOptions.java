package io.pgtrail.postgres.login;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Spelling;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGProperty;

/**
 * Turns libpq's options into the driver's properties. An option is obeyed, or only tunes libpq, or
 * is refused by name, so that no setting of security is ever ignored.
 */
public final class LibpqOptions {
  /** This is no property of the driver's: {@link LoginFiles#password} reads that file. */
  public static final String PASSFILE = "passfile";

  public static final String SERVER_TYPE = "targetServerType";
  private static final String SYSTEM_TRUST = "org.postgresql.ssl.DefaultJavaSSLFactory";

  /** An option, the variable that gives its default, and what it is called here. */
  private record Option(String name, String variable, String property) {
    Option(String name, String variable) {
      this(name, variable, name);
    }
  }

  /** pg_dump and pg_restore get these in their variables. */
  private static final List<Option> SHARED =
      List.of(
          new Option("user", "PGUSER"),
          new Option("password", "PGPASSWORD"),
          new Option(PASSFILE, "PGPASSFILE"),
          new Option("options", "PGOPTIONS"),
          new Option("connect_timeout", "PGCONNECT_TIMEOUT", "connectTimeout"),
          new Option("sslmode", "PGSSLMODE"),
          new Option("sslrootcert", "PGSSLROOTCERT"),
          new Option("sslcert", "PGSSLCERT"),
          new Option("sslkey", "PGSSLKEY"),
          new Option("sslnegotiation", "PGSSLNEGOTIATION", "sslNegotiation"),
          new Option("channel_binding", "PGCHANNELBINDING", "channelBinding"),
          new Option("require_auth", "PGREQUIREAUTH", "requireAuth"),
          new Option("gssencmode", "PGGSSENCMODE", "gssEncMode"),
          new Option("krbsrvname", "PGKRBSRVNAME", "kerberosServerName"));

  private static final List<Option> OTHERS =
      List.of(
          new Option("host", "PGHOST"),
          new Option("hostaddr", "PGHOSTADDR"),
          new Option("port", "PGPORT"),
          new Option("dbname", "PGDATABASE"),
          new Option("service", "PGSERVICE"),
          new Option("application_name", "", "ApplicationName"),
          new Option("target_session_attrs", "PGTARGETSESSIONATTRS", SERVER_TYPE),
          new Option("load_balance_hosts", "PGLOADBALANCEHOSTS", "loadBalanceHosts"),
          new Option("requiressl", "PGREQUIRESSL"));

  /** An option that the driver lacks, and the values that ask for nothing but what it does. */
  private record Lacking(String name, String variable, String harmless) {}

  private static final List<Lacking> LACKING =
      Stream.concat(
              Stream.of(
                  new Lacking("sslcrl", "PGSSLCRL", ""),
                  new Lacking("sslcrldir", "PGSSLCRLDIR", ""),
                  new Lacking("sslcertmode", "PGSSLCERTMODE", "allow"),
                  new Lacking("sslsni", "PGSSLSNI", "1"),
                  new Lacking(
                      "ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", "(?i)TLSv1(\\.[12])?"),
                  new Lacking(
                      "ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", "(?i)TLSv1\\.3"),
                  new Lacking("gssdelegation", "PGGSSDELEGATION", "0"),
                  new Lacking("requirepeer", "", ""),
                  new Lacking("min_protocol_version", "", "3\\.0"),
                  new Lacking("sslkeylogfile", "", ""),
                  new Lacking("scram_client_key", "", ""),
                  new Lacking("scram_server_key", "", ""),
                  new Lacking("oauth_issuer", "", ""),
                  new Lacking("oauth_client_id", "", ""),
                  new Lacking("oauth_client_secret", "", ""),
                  new Lacking("oauth_scope", "", "")),
              Stream.of(
                      "client_encoding",
                      "fallback_application_name",
                      "keepalives",
                      "keepalives_idle",
                      "keepalives_interval",
                      "keepalives_count",
                      "tcp_user_timeout",
                      "sslcompression",
                      "max_protocol_version")
                  .map(name -> new Lacking(name, "", ".*")))
          .toList();

  private final Map<String, String> properties = new HashMap<>();
  private final Map<String, String> environment;

  private LibpqOptions(Map<String, String> environment) {
    this.environment = environment;
  }

  /**
   * What is given wins over its service, and that over the environment. The result keeps host, port
   * and dbname under those names.
   */
  public static Map<String, String> resolve(
      Map<String, String> given, Map<String, String> environment) {
    LibpqOptions options = new LibpqOptions(environment);
    given.forEach(options::offer);
    String service = given.getOrDefault("service", environment.getOrDefault("PGSERVICE", ""));
    if (!service.isEmpty()) {
      LoginFiles.service(service, environment).forEach(options::offer);
    }
    obeyed()
        .forEach(
            option ->
                options.offer(option.name(), environment.getOrDefault(option.variable(), "")));
    LACKING.forEach(
        option -> options.offer(option.name(), environment.getOrDefault(option.variable(), "")));
    options.properties.remove("service");
    LACKING.forEach(options::requireHarmless);
    options.settleTls();
    options.settleHosts();
    return options.properties;
  }

  private static Stream<Option> obeyed() {
    return Stream.concat(SHARED.stream(), OTHERS.stream());
  }

  private void offer(String name, String value) {
    if (value.isEmpty()) {
      return;
    }
    Optional<String> property =
        obeyed().filter(option -> option.name().equals(name)).map(Option::property).findFirst();
    // A misspelt sslmode would otherwise mean a connection that is not verified.
    if (property.isEmpty()
        && PGProperty.forName(name) == null
        && LACKING.stream().noneMatch(option -> option.name().equals(name))) {
      List<String> known =
          Stream.concat(
                  obeyed().map(Option::name),
                  Arrays.stream(PGProperty.values()).map(PGProperty::getName))
              .toList();
      List<String> near = Spelling.nearMatches(name, known);
      throw Address.malformed(
          "one of its options is unknown"
              + (near.isEmpty() ? "" : " (did you mean " + near.get(0) + "?)"));
    }
    properties.putIfAbsent(property.orElse(name), value);
  }

  private void requireHarmless(Lacking option) {
    String value = properties.remove(option.name());
    if (value != null && !value.matches(option.harmless())) {
      throw refused(
          option.name() + (option.variable().isEmpty() ? "" : " (or " + option.variable() + ")"));
    }
  }

  private static Fault refused(String what) {
    return new Fault(
        Code.BAD_ADDRESS,
        "The login asks for " + what + ", which pgtrail cannot obey.",
        "Take it out of the address, the service file or the environment, if the connection is safe without it.");
  }

  private void settleTls() {
    if ("1".equals(properties.remove("requiressl"))) {
      properties.putIfAbsent("sslmode", "require");
    }
    if (properties.remove("sslrootcert", "system")) {
      properties.put("sslfactory", SYSTEM_TRUST);
      properties.putIfAbsent("sslmode", "verify-full");
    }
    Path own = LoginFiles.userHome(environment).resolve(".postgresql");
    // libpq verifies the server whenever it has a root certificate, and the driver only if it is
    // told to.
    if ("require".equals(properties.get("sslmode")) && !properties.containsKey("sslfactory")) {
      takeIfExists("sslrootcert", own.resolve("root.crt"));
      properties.put("sslmode", properties.containsKey("sslrootcert") ? "verify-ca" : "require");
    }
    if (!Files.exists(own.resolve("postgresql.pk8"))
        && Files.exists(own.resolve("postgresql.key"))) {
      takeIfExists("sslcert", own.resolve("postgresql.crt"));
      takeIfExists("sslkey", own.resolve("postgresql.key"));
    }
  }

  private void takeIfExists(String property, Path file) {
    if (Files.exists(file)) {
      properties.putIfAbsent(property, file.toString());
    }
  }

  private void settleHosts() {
    String address = properties.remove("hostaddr");
    if (address != null) {
      if (properties.containsKey("host") && "verify-full".equals(properties.get("sslmode"))) {
        throw refused("hostaddr beside host and sslmode=verify-full");
      }
      properties.put("host", address);
    }
    properties.computeIfPresent(
        "loadBalanceHosts", (name, value) -> Boolean.toString(value.matches("random|true")));
    properties.computeIfPresent(SERVER_TYPE, (name, type) -> ServerType.named(type).property());
  }

  /** Returns the variables that give a program of libpq's these properties. */
  public static Map<String, String> variables(Map<String, String> properties) {
    Map<String, String> variables = new HashMap<>();
    SHARED.stream()
        .filter(option -> properties.containsKey(option.property()))
        .forEach(option -> variables.put(option.variable(), properties.get(option.property())));
    if (trustsSystem(properties.get("sslfactory"))) {
      variables.put("PGSSLROOTCERT", "system");
    }
    return variables;
  }

  static boolean trustsSystem(@Nullable String factory) {
    return SYSTEM_TRUST.equals(factory);
  }
}
