package io.pgtrail.ddl;

import io.pgtrail.support.*;
import java.sql.SQLException;
import java.time.Duration;
import java.util.*;
import java.util.stream.Stream;
import org.awaitility.core.ConditionTimeoutException;

/**
 * A pipeline that carries all DDL with its privileges, and a twin of its source without the
 * capture.
 */
final class Link implements AutoCloseable {
  /** Autovacuum would take locks, and change plans, in only one of the twins. */
  private static final Server SOURCES = Server.forTests("autovacuum = off");

  /**
   * The server refuses the updates of these if they are published, so their rows are not
   * replicated.
   */
  private static final String UNPUBLISHABLE =
      "SELECT attrelid::regclass FROM pg_attribute WHERE attgenerated = 'v' AND pg_get_replica_identity_index(attrelid) IS NULL";

  static {
    // The migrator is no superuser, and may alter what any of the others owns.
    Stream.of(SOURCES, Server.target())
        .forEach(
            server ->
                server
                    .database("postgres")
                    .run(
                        "CREATE ROLE alice; CREATE ROLE bob; CREATE ROLE migrator IN ROLE postgres, alice, bob"));
  }

  final Pipeline pipeline = new Pipeline(SOURCES, Server.target());
  final Database twin = SOURCES.createDatabase(Server.uniqueName("twin"));
  private final Runner runner;
  private final Map<String, TwinSession> sessions = new HashMap<>();
  private final List<String> steps = new ArrayList<>();

  Link(Runner runner) {
    this.runner = runner;
    pipeline.home.runGroupsAs(runner);
    pipeline.extractParameters("DDL INCLUDE ALL\nDDLOPTIONS ADDTRANDATA, PRIVILEGES\nTABLE *.*;");
    pipeline.replicatParameters("DDL INCLUDE ALL\nDDLOPTIONS PRIVILEGES\nMAP *.*, TARGET *.*;");
    pipeline.addExtract();
    pipeline.addReplicat();
    pipeline.sync();
  }

  TwinSession session(String name) throws SQLException {
    if (!sessions.containsKey(name)) {
      sessions.put(name, new TwinSession(pipeline.source, twin));
    }
    return sessions.get(name);
  }

  /** Runs a statement in a session of both twins, and returns whether it has succeeded. */
  boolean run(String session, String sql) throws SQLException {
    steps.add(session + ": " + sql);
    String state = session(session).run(sql);
    if (!state.equals(TwinSession.SUCCESS)) {
      steps.set(steps.size() - 1, session + ": " + sql + " -- " + state);
    }
    return state.equals(TwinSession.SUCCESS);
  }

  /**
   * Kills a group and starts it again. A thread cannot be killed, so it loses its connections and
   * is stopped.
   */
  void kill(String group) {
    steps.add("kill: " + group);
    pipeline.home.requireRunning();
    if (runner == Runner.PROCESSES) {
      pipeline.home.kill(group);
    } else {
      (group.equals("e1") ? pipeline.source : pipeline.target)
          .run(
              "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name ~* '^pgtrail.*"
                  + group
                  + "'");
      pipeline.home.interrupt(group);
    }
    pipeline.startExtract();
    pipeline.startReplicat();
  }

  /**
   * Loads and late descriptions may still be under way when the marker has crossed, so this looks
   * more than once.
   */
  void assertEqual() {
    pipeline.sync();
    List<String> differences = new ArrayList<>();
    try {
      Installation.await()
          .pollInterval((looks, previous) -> Duration.ofMillis(200L * looks * looks))
          .atMost(Duration.ofSeconds(Integer.getInteger("pgtrail.migrations.loadSeconds", 60)))
          .until(
              () -> {
                pipeline.awaitMarker();
                List<String> found = differences();
                differences.clear();
                differences.addAll(found);
                return found.isEmpty();
              });
    } catch (ConditionTimeoutException e) {
      throw new AssertionError("The target differs.\n" + String.join("\n", differences), e);
    }
  }

  private List<String> differences() {
    List<String> entries = Dump.differences(pipeline.source, pipeline.target);
    if (!entries.isEmpty()) {
      return entries;
    }
    Map<String, String> found = pipeline.target.fingerprints();
    List<String> unpublished = pipeline.source.query(UNPUBLISHABLE).lines().toList();
    return pipeline.source.fingerprints().entrySet().stream()
        .filter(table -> !unpublished.contains(table.getKey()))
        .filter(table -> !table.getValue().equals(found.get(table.getKey())))
        .map(
            table ->
                "The rows of %s are %s, and on the target %s."
                    .formatted(table.getKey(), table.getValue(), found.get(table.getKey())))
        .toList();
  }

  /** Adds to a failure all that has led to it. */
  AssertionError explained(String title, Throwable failure) {
    return new AssertionError(
        "%s fails: %s%n%nIts steps:%n%s%n%nThe Replicat's DDL:%n%s%nThe Extract said:%n%s%nThe Replicat said:%n%s"
            .formatted(
                title,
                failure.getMessage(),
                String.join("\n", steps),
                pipeline.home.attempt("VIEW DDL r1").output(),
                pipeline.home.read("dirrpt/E1.rpt"),
                pipeline.home.read("dirrpt/R1.rpt")),
        failure);
  }

  @Override
  public void close() {
    sessions.values().forEach(TwinSession::close);
    pipeline.close();
    twin.drop();
  }
}
