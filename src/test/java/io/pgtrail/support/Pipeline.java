package io.pgtrail.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.postgres.Connections;
import io.pgtrail.replicat.Brake;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.status.Status;
import java.sql.Connection;
import java.util.List;
import org.apache.commons.lang3.function.Failable;

/** Extract e1, the trail dirdat/aa and Replicat r1, between two databases. */
public final class Pipeline implements AutoCloseable {
  public static final String PASSWORD = "s3cret-w0rd";
  public static final String MARKER_TABLE =
      "CREATE SCHEMA marker; CREATE TABLE marker.beat (n int PRIMARY KEY)";

  public final Installation home = new Installation();
  public final Database source;
  public final Database target;
  private int beats;

  /** In new databases of the shared servers. */
  public Pipeline() {
    this(Server.source(), Server.target());
  }

  public Pipeline(Server sourceServer, Server targetServer) {
    this(
        sourceServer.createDatabase(Server.uniqueName("source")),
        targetServer.createDatabase(Server.uniqueName("target")));
  }

  public Pipeline(Database source, Database target) {
    this.source = source;
    this.target = target;
    both(MARKER_TABLE);
    logins(source.address("postgres"), target.address("postgres"));
    extractParameters("TABLE public.*;");
    replicatParameters("MAP public.*, TARGET public.*;");
  }

  public void both(String... scripts) {
    source.run(scripts);
    target.run(scripts);
  }

  public void logins(String sourceAddress, String targetAddress) {
    shell(
        """
        ALTER CREDENTIALSTORE REPLACE USER %1$s PASSWORD %3$s ALIAS src
        ALTER CREDENTIALSTORE REPLACE USER %2$s PASSWORD %3$s ALIAS tgt
        """
            .formatted(sourceAddress, targetAddress, PASSWORD));
  }

  public void extractParameters(String rest) {
    home.write(
        "conf/e1.prm",
        "EXTRACT e1\nUSERIDALIAS src\nEXTTRAIL dirdat/aa\nTABLE marker.beat;\n" + rest + "\n");
  }

  public void replicatParameters(String rest) {
    home.write(
        "conf/r1.prm",
        "REPLICAT r1\nUSERIDALIAS tgt\nMAP marker.beat, TARGET marker.beat;\n" + rest + "\n");
  }

  public String shell(String commands) {
    return home.shell(commands);
  }

  /** The output of a script that must fail. */
  public String refused(String commands) {
    return home.attempt(commands).failure();
  }

  /** Capture begins here, though no process runs yet. Trail files roll at one megabyte. */
  public void setUp() {
    shell("DBLOGIN USERIDALIAS src\nADD TRANDATA public.*");
    addExtract();
    addReplicat();
  }

  public void addExtract() {
    shell(
        """
        DBLOGIN USERIDALIAS src
        REGISTER EXTRACT e1
        ADD EXTRACT e1, TRANLOG, BEGIN NOW
        ADD EXTTRAIL dirdat/aa, EXTRACT e1, MEGABYTES 1
        """);
  }

  public void addReplicat() {
    shell("DBLOGIN USERIDALIAS tgt\nADD CHECKPOINTTABLE\nADD REPLICAT r1, EXTTRAIL dirdat/aa");
  }

  public void startExtract() {
    home.start("extract", "e1");
  }

  public void startReplicat() {
    home.start("replicat", "r1");
  }

  /** Returns once the trail has all that the source has committed. */
  public void capture() {
    String end = source.query("SELECT pg_current_wal_lsn()");
    startExtract();
    awaitSlotAt(end);
  }

  public void awaitSlotAt(String lsn) {
    awaitTrue(
        "the slot to reach " + lsn,
        source,
        "SELECT bool_and(active AND confirmed_flush_lsn >= '"
            + lsn
            + "') FROM pg_replication_slots WHERE database = current_database() AND slot_name ~ '^pgtrail'");
  }

  /** One connection serves all looks, since opening one takes far longer than a look. */
  private void awaitTrue(String what, Database database, String query) {
    Connection connection = database.connect();
    try {
      home.awaitWhileRunning(what, () -> Database.query(connection, query).equals("t"));
    } finally {
      Connections.close(connection);
    }
  }

  /**
   * Starts what is not running, and returns once the target has all that the source has committed.
   */
  public void sync() {
    capture();
    startReplicat();
    awaitMarker();
  }

  /** The same, for groups that were started in another way. */
  public void awaitMarker() {
    awaitMarker(source);
  }

  /** For a source that has failed over to {@code primary}. */
  public void awaitMarker(Database primary) {
    primary.run("INSERT INTO marker.beat VALUES (" + ++beats + ")");
    awaitTrue("the marker row to cross", target, "SELECT max(n) = " + beats + " FROM marker.beat");
  }

  public void assertSameAfterSync() {
    sync();
    assertSame();
  }

  public void assertSame() {
    assertThat(target.fingerprints()).isEqualTo(source.fingerprints());
  }

  /** What Extract says as it abends. */
  public String extractAbend() {
    startExtract();
    return home.awaitExit("e1").failure();
  }

  /** What Replicat says as it abends. */
  public String replicatAbend() {
    // One that runs already may abend at any moment, which a wait for the capture would report.
    if (home.isAlive("r1") || home.hasEnded("r1")) {
      startExtract();
    } else {
      capture();
    }
    startReplicat();
    return home.awaitExit("r1").failure();
  }

  /** The number of slots and publications in the source database. */
  public String sourceFootprint() {
    return source.query(
        "SELECT (SELECT count(*) FROM pg_replication_slots WHERE database = current_database()), (SELECT count(*) FROM pg_publication)");
  }

  @Override
  public void close() {
    home.close();
    source.drop();
    target.drop();
  }

  /**
   * Removes all that a lost disk would take, and sets the groups up again as the manual says. The
   * parameter files and the logins stay, as they would in a container's image.
   */
  public void loseHomeAndAdopt() {
    List.of("dirchk", "dirdat", "dirpcs").forEach(folder -> Scratch.delete(home.path(folder)));
    shell(Recipes.with("recovery", "REGISTER EXTRACT e1, ADOPT"));
  }

  /** Returns once the trail has all that the source has committed, whatever the slot is told. */
  public void awaitInTrail() {
    Lsn end = Lsn.parse(source.query("SELECT pg_current_wal_lsn()"));
    home.awaitWhileRunning(
        "the trail to reach " + end,
        () -> {
          Status status = Status.read(home.home(), new GroupName("e1"));
          return status != null && status.lsn() != null && !status.lsn().isBefore(end);
        });
  }

  /** Drops the slot as the manual says, once the server has let go of it. */
  public void dropSlot() {
    Installation.await()
        .ignoreExceptions()
        .untilAsserted(() -> source.run(Recipes.with("recovery", "pg_drop_replication_slot")));
  }

  /** Does what APPLYTRANSACTION does before START launches the process. */
  public void releaseBrake() {
    Failable.run(
        () ->
            Brake.release(
                home.home(),
                new Groups(home.home()).require(GroupKind.REPLICAT, new GroupName("r1"))));
  }
}
