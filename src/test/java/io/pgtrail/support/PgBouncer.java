package io.pgtrail.support;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;

/** A throwaway PgBouncer on loopback, before one database. The user postgres needs no password. */
public final class PgBouncer implements AutoCloseable {
  /** Clients name the database so, wherever it is. */
  public static final String DATABASE = "shop";

  private static final Path PROGRAM = Path.of("/usr/sbin/pgbouncer");

  private final Path directory = Scratch.directory("pgtrail-pooler-");
  private final int port = Scratch.freePort();
  private final Process process;

  public PgBouncer(Database database, String mode) {
    this(database, mode, "postgres");
  }

  /** The sessions on the server are those of {@code role}. */
  public PgBouncer(Database database, String mode, String role) {
    assumeTrue(Files.isExecutable(PROGRAM), "PgBouncer is not installed");
    process = Scratch.unchecked(() -> start(database, mode, role));
    Scratch.atExit(this::close);
    Installation.await()
        .alias("PgBouncer")
        .ignoreExceptions()
        .until(
            () -> {
              connect().close();
              return true;
            });
  }

  private Process start(Database database, String mode, String role) throws IOException {
    Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwxr-xr-x"));
    Files.writeString(directory.resolve("users"), "\"postgres\" \"\"\n");
    Files.writeString(
        settings(),
        """
        [databases]
        %s = host=127.0.0.1 port=%s dbname=%s user=%s password=%s
        [pgbouncer]
        listen_addr = 127.0.0.1
        listen_port = %s
        unix_socket_dir =
        auth_type = trust
        auth_file = %s/users
        admin_users = postgres
        pool_mode = %s
        ignore_startup_parameters = extra_float_digits
        """
            .formatted(
                DATABASE,
                database.server().port(),
                database.name(),
                role,
                Pipeline.PASSWORD,
                port,
                directory,
                mode));
    ProcessBuilder command =
        new ProcessBuilder(PROGRAM.toString(), "--quiet", settings().toString());
    if ("root".equals(System.getProperty("user.name"))) {
      command.command().add(1, "--user=nobody");
    }
    return command
        .redirectErrorStream(true)
        .redirectOutput(directory.resolve("log").toFile())
        .start();
  }

  /** Returns the command line of the hook that is shipped, for this pooler. */
  public String hook() {
    return "%s %s %s postgresql://postgres@127.0.0.1:%s/pgbouncer"
        .formatted(Path.of("conf/pgbouncer-hook.sh").toAbsolutePath(), settings(), DATABASE, port);
  }

  private Path settings() {
    return directory.resolve("pgbouncer.ini");
  }

  public String address() {
    return "postgres@127.0.0.1:" + port + "/" + DATABASE;
  }

  public Connection connect() throws SQLException {
    return DriverManager.getConnection(
        "jdbc:postgresql://127.0.0.1:"
            + port
            + "/"
            + DATABASE
            + "?user=postgres&preferQueryMode=simple&sslmode=disable");
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
    Scratch.delete(directory);
  }
}
