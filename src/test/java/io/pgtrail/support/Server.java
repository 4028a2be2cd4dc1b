package io.pgtrail.support;

import static java.util.stream.Collectors.joining;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/**
 * A throwaway PostgreSQL server on loopback. The user postgres needs no password; all others do.
 */
public final class Server implements AutoCloseable {
  private static final String QUICK = "fsync = off\nmax_wal_size = 4GB\n";
  private static final AtomicInteger NAMES = new AtomicInteger();

  private final Machine machine;
  private final String data;
  private final Path programs;
  private boolean closed;

  /** The two that most tests share, each in databases of its own. */
  private static final class Shared {
    static final Server SOURCE = forTests("");
    static final Server TARGET = likeTarget();
  }

  public Server(String settings) {
    this(settings, null, null);
  }

  /**
   * {@code binaries} are another version's; null for the usual ones. With an {@code original},
   * which is stopped, it is a standby of that.
   */
  private Server(String settings, Path binaries, Server original) {
    String image = System.getProperty("pgtrail.test.image", "");
    programs = binaries == null && image.isEmpty() ? programs() : binaries;
    machine = image.isEmpty() ? new LocalMachine(programs) : new ContainerMachine(image);
    data = machine.directory() + "/data";
    if (original == null) {
      machine.run(
          machine.program("initdb"),
          "-D",
          data,
          "-N",
          "-k",
          "-U",
          "postgres",
          "-A",
          "trust",
          "-E",
          "UTF8",
          "--locale=C");
    } else {
      machine.run("cp", "-a", original.data, data);
      write("standby.signal", "");
    }
    Scratch.atExit(this::close);
    write(
        "pg_hba.conf",
        "local all postgres trust\nhost all,replication postgres all trust\nhost all all all scram-sha-256\n");
    write(
        "postgresql.conf",
        """
        port = %d
        listen_addresses = '%s'
        unix_socket_directories = ''
        wal_level = logical
        max_replication_slots = 30
        max_wal_senders = 20
        max_prepared_transactions = 10
        wal_retrieve_retry_interval = 100ms
        include_if_exists = 'more.conf'
        %s
        """
            .formatted(machine.listenPort(), machine.listenAddress(), settings));
    // Before version 18, max_replication_slots also gives room to the origins of the tests that
    // share a target.
    machine.run(
        "sh",
        "-c",
        "[ $(cat \"$1/PG_VERSION\") -lt 18 ] || sed -i '1i max_active_replication_origins = 30' \"$1/postgresql.conf\"",
        "sh",
        data);
    start();
  }

  public static Server forTests(String settings) {
    return new Server(QUICK + settings);
  }

  /**
   * One of at least this version, from Maven Central if the usual programs are older. Not in a
   * container.
   */
  public static Server atLeast(int version, String settings) {
    Needs.SERVERS_OUTSIDE_CONTAINERS.assume(System.getProperty("pgtrail.test.image", "").isEmpty());
    return new Server(QUICK + settings, PostgresBinaries.atLeast(version), null);
  }

  /**
   * A standby that streams from this server through the physical slot "standby". It restarts this
   * one.
   */
  public Server addStandby(String settings) {
    stop("fast");
    Server standby =
        new Server(
            QUICK
                + "primary_slot_name = standby\nprimary_conninfo = 'host=127.0.0.1 user=postgres dbname=postgres port="
                + port()
                + "'\n"
                + settings,
            programs,
            this);
    start();
    database("postgres").run("SELECT pg_create_physical_replication_slot('standby', true)");
    Installation.await()
        .until(
            () ->
                database("postgres")
                    .query("SELECT state FROM pg_stat_replication")
                    .equals("streaming"));
    return standby;
  }

  /** Changes a setting that takes no restart, and returns once new sessions have it. */
  public void set(String name, String value) {
    database("postgres")
        .run("ALTER SYSTEM SET " + name + " = '" + value + "'", "SELECT pg_reload_conf()");
    Installation.await().until(() -> database("postgres").query("SHOW " + name).equals(value));
  }

  public static Path programs() {
    return PostgresBinaries.directory();
  }

  /** The servers from Maven Central come without pg_dump. */
  public static boolean hasClientPrograms() {
    return System.getProperty("pgtrail.test.image", "").isEmpty()
        && Files.isExecutable(programs().resolve("pg_dump"));
  }

  public static Server source() {
    return Shared.SOURCE;
  }

  public static Server target() {
    return Shared.TARGET;
  }

  /** A name that nothing else in this run has. */
  public static String uniqueName(String prefix) {
    return prefix + NAMES.incrementAndGet();
  }

  public int port() {
    return machine.port();
  }

  public int version() {
    return Integer.parseInt(database("postgres").query("SHOW server_version_num")) / 10_000;
  }

  public Database database(String name) {
    return new Database(this, name);
  }

  public Database createDatabase(String name) {
    database("postgres").run("CREATE DATABASE " + name);
    return database(name);
  }

  /** A file in the data directory. */
  public void write(String name, String content) {
    machine.write(data + "/" + name, content);
  }

  public void start() {
    control("-l", machine.directory() + "/log", "start");
  }

  /** Fails if the server takes more than a minute. */
  public void stop(String mode) {
    control("-m", mode, "stop");
  }

  public void promote() {
    control("promote");
  }

  /** Takes a cold copy, and returns what puts it back into the stopped server. */
  public Runnable backUp() {
    String copy = machine.directory() + "/" + uniqueName("backup");
    stop("fast");
    machine.run("cp", "-a", data, copy);
    start();
    return () -> {
      machine.run("rm", "-rf", data);
      machine.run("cp", "-a", copy, data);
    };
  }

  /** Shell commands that stop and remove servers which were left running. */
  public static String removalScript(Server... servers) {
    StringBuilder script = new StringBuilder("cd /\n");
    for (Server server : servers) {
      Machine machine = server.machine;
      script.append(
          machine
              .asServerUser(machine.program("pg_ctl"), "-D", server.data, "-m", "fast", "stop")
              .stream()
              .collect(joining("' '", "'", "'\n")));
      script.append("rm -rf '").append(machine.directory()).append("'\n");
    }
    PostgresBinaries.temporaryDirectory()
        .ifPresent(binaries -> script.append("rm -rf '").append(binaries).append("'\n"));
    return script.toString();
  }

  private void control(String... arguments) {
    machine.run(
        Stream.concat(Stream.of(machine.program("pg_ctl"), "-D", data, "-w"), Stream.of(arguments))
            .toArray(String[]::new));
  }

  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      try {
        stop("immediate");
      } catch (AssertionError notRunning) {
        // A test may end with its server down.
      }
      machine.close();
    }
  }

  static Server likeTarget() {
    return new Server(
        QUICK,
        Optional.ofNullable(System.getenv("PG_TARGET_BIN"))
            .map(PostgresBinaries::named)
            .orElse(null),
        null);
  }

  /** Stops this server, and returns what pg_upgrade makes of it with the target's version. */
  public Server upgrade() {
    Server upgraded = likeTarget();
    upgraded.stop("fast");
    stop("fast");
    upgraded.machine.run(
        upgraded.machine.program("pg_upgrade"),
        "--no-sync",
        "-U",
        "postgres",
        "-b",
        programs.toString(),
        "-d",
        data,
        "-D",
        upgraded.data,
        "-p",
        String.valueOf(port()),
        "-P",
        String.valueOf(upgraded.port()));
    upgraded.start();
    return upgraded;
  }
}
