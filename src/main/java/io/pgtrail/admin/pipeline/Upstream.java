package io.pgtrail.admin.pipeline;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.CommonParameters;
import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.extract.Registration;
import io.pgtrail.extract.publication.CapturedTables;
import io.pgtrail.mapping.Outputs;
import io.pgtrail.mapping.Selection;
import io.pgtrail.migrate.MarkerWatch;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Listing;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Primary;
import io.pgtrail.postgres.Sessions;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.Mailbox;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.runtime.status.State;
import io.pgtrail.trail.Trail;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The way that changes take to a trail.
 *
 * @param hops the Extract that reads the source, then any pumps
 * @param selections what each of them passes on
 * @param ownPublications a regular expression for the names of the Extract's own
 */
public record Upstream(
    Endpoint source, List<Hop> hops, List<Selection> selections, String ownPublications) {
  private static final Duration TIMEOUT = Duration.ofSeconds(40);

  /** {@code group} is null for one of another home. */
  public record Hop(GroupName name, @Nullable Group group, ExtractParameters parameters) {}

  /** Null if the trail comes from another home. */
  public static @Nullable Upstream inHome(Home home, Trail last) throws IOException {
    Deque<Group> writers = new ArrayDeque<>();
    Deque<Trail> trails = new ArrayDeque<>();
    for (Trail trail = last; writers.isEmpty() || !writers.element().captures(); ) {
      Group writer = new Groups(home).writerOf(trail);
      if (writer == null || trails.contains(trail)) {
        return null;
      }
      writers.push(writer);
      trails.push(trail);
      trail = writer.captures() ? trail : writer.inputTrail(home);
    }
    Endpoint source = Logins.ofExtract(home, writers.element());
    List<Hop> hops = new ArrayList<>();
    List<Selection> selections = new ArrayList<>();
    for (Group writer : writers) {
      ExtractParameters parameters = writer.extractParameters(home);
      hops.add(new Hop(writer.name(), writer, parameters));
      List<Trail> written =
          writer.outputs().stream().map(output -> home.trail(output.path())).toList();
      selections.add(
          new Outputs(home, writer, parameters)
              .selection(
                  written.indexOf(trails.pop()), source.database(), home.globals().schema()));
    }
    Registration registration = Registration.read(home, hops.get(0).name());
    return new Upstream(
        source, hops, selections, registration == null ? "^$" : "^" + registration.slot() + "_");
  }

  /** Asks the running groups, by a marker that each adds its parameters to. */
  static Upstream askGroups(Home home, Trail trail, Endpoint source) throws IOException {
    try (MarkerWatch markers = new MarkerWatch(trail)) {
      List<Hop> hops = new ArrayList<>();
      for (String selection :
          Admin.on(
                  source,
                  "send a marker",
                  connection ->
                      Primary.run(connection, source, primary -> markers.send(primary, true)))
              .marker()
              .selections()) {
        String[] nameAndText = selection.split("\n", 2);
        String name = nameAndText[0];
        ParameterFile file = ParameterFile.received("the file of " + name, nameAndText[1]);
        hops.add(new Hop(new GroupName(name), null, ExtractParameters.read(file, name)));
      }
      String ownSchema = home.globals().schema();
      return new Upstream(
          source,
          hops,
          hops.stream()
              .map(hop -> new Selection(hop.parameters(), source.database(), ownSchema))
              .toList(),
          "^pgtrail_" + hops.get(0).name().lowerCase() + "_[0-9a-f]{8}_[0-9]+$");
    }
  }

  /** A group that runs with older parameters would stream other rows than a load copies. */
  static void requireCurrent(Home home, Group group, CommonParameters parameters)
      throws IOException {
    Instant deadline = Instant.now().plus(TIMEOUT);
    while (Observed.of(home, group.name()).state() == State.STARTING
        && Instant.now().isBefore(deadline)) {
      LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
    }
    if (Observed.of(home, group.name()).isAlive()
        && !new Mailbox(home, group)
            .ask(Mailbox.Action.PARAMETERS, "")
            .text()
            .equals(GroupRun.fingerprint(parameters))) {
      throw new Fault(
          Code.NO_FEED,
          group.title() + " runs with other parameters than its file has now.",
          "RESTART " + group.title() + ", and try again.");
    }
  }

  /** Returns the source's tables that the Extract neither takes nor excludes. */
  public List<SourceTable> otherTables(Connection connection, String ownSchema)
      throws SQLException {
    Selection selection = selections.get(0);
    return SourceTable.all(connection).stream()
        .filter(
            table ->
                !table.partitioned()
                    && table.logged()
                    && !table.name().schema().equals(ownSchema)
                    && !selection.takes(table.lineage())
                    && !selection.excludes(table.lineage()))
        .toList();
  }

  /** What the Extract captures, or would. */
  public CapturedTables.Found tables(Connection connection) throws SQLException {
    return CapturedTables.of(
        connection, source, selections.get(0), hops.get(0).parameters().publications(), true);
  }

  /**
   * The same, once all of it is published. An Extract that has just been started, or has yet to
   * notice a table, gets the time for that.
   */
  CapturedTables.Found capturedTables(Connection connection) throws SQLException {
    for (Instant deadline = Instant.now().plus(TIMEOUT);
        ;
        LockSupport.parkNanos(Duration.ofMillis(200).toNanos())) {
      CapturedTables.Found captured = tables(connection);
      List<TableName> waiting =
          hops.get(0).parameters().publications().isEmpty()
              ? CapturedTables.unpublished(connection, captured.tables(), ownPublications)
              : List.of();
      if (waiting.isEmpty()) {
        return captured;
      }
      if (Instant.now().isAfter(deadline)
          || !Sessions.isOpenFor(connection, "extract " + hops.get(0).name())) {
        throw new Fault(
            Code.NO_FEED,
            "EXTRACT %s does not capture these tables yet: %s."
                .formatted(hops.get(0).name(), Listing.of(waiting)),
            "START it. If it runs, INFO " + hops.get(0).name() + " says what keeps it from them.");
      }
    }
  }
}
