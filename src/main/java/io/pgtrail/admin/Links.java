package io.pgtrail.admin;

import static java.util.Objects.requireNonNull;

import io.pgtrail.change.Lsn;
import io.pgtrail.change.SourceId;
import io.pgtrail.copy.Link;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.home.Group;
import io.pgtrail.home.GroupName;
import io.pgtrail.home.Home;
import io.pgtrail.home.Logins;
import io.pgtrail.load.ExportLoad;
import io.pgtrail.mapping.RenameGuard;
import io.pgtrail.mapping.StreamVariables;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.params.Login;
import io.pgtrail.params.MapRule;
import io.pgtrail.params.ReplicatParameters;
import io.pgtrail.params.TableRule;
import io.pgtrail.pgoutput.ReplicationConnection;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Slot;
import io.pgtrail.process.Observed;
import io.pgtrail.state.TaskLog;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailReader;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Finds out by which way a source's rows come to a Replicat, and refuses where a task would get
 * other rows than the stream.
 */
final class Links {
  private final Admin admin;
  private final Home home;
  private final Group replicat;
  private final @Nullable Login source;

  /** {@code source} is null to use the login of the Extract that feeds the Replicat. */
  Links(Admin admin, Group replicat, @Nullable Login source) {
    this.admin = admin;
    this.home = admin.home();
    this.replicat = replicat;
    this.source = source;
  }

  Link toDatabase(TaskLog task) throws IOException {
    ReplicatParameters parameters = parameters();
    Feed feed = feed(parameters);
    SourceId id = identify(feed);
    TableMap map = map(parameters, id);
    return new Link(
        home,
        home.globals().schema(),
        replicat,
        parameters,
        map,
        feed.source(),
        id,
        Logins.resolve(home, parameters.common()),
        feed.selections(),
        guarded(feed, map),
        upstream(feed),
        task,
        admin.notices());
  }

  ExportLoad.Source toExport() throws IOException {
    ReplicatParameters parameters = parameters();
    Feed feed = feed(parameters);
    SourceId id = identify(feed);
    return new ExportLoad.Source(
        feed.source(), id, feed.selections(), guarded(feed, map(parameters, id)));
  }

  private ReplicatParameters parameters() throws IOException {
    ReplicatParameters parameters = replicat.replicatParameters(home);
    TableMap.checkExpressions(parameters);
    return parameters;
  }

  private TableMap map(ReplicatParameters parameters, SourceId id) throws IOException {
    return new TableMap(parameters, id.database(), home.globals().schema());
  }

  private SourceId identify(Feed feed) throws IOException {
    Trail trail = replicat.inputTrail(home);
    SourceId id =
        Admin.on(
            feed.source(),
            "identify the source",
            connection -> ReplicationConnection.sourceOf(feed.source(), "shell"));
    TrailHeader header = TrailReader.currentHeader(trail);
    if (header != null && !header.source().equals(id)) {
      throw new Fault(
          Code.SOURCE_CHANGED,
          "Trail "
              + trail
              + " comes from "
              + header.source()
              + " (system/database), and "
              + feed.source()
              + " is "
              + id
              + ".",
          "Log in to the Extract's source.");
    }
    return id;
  }

  private Feed feed(ReplicatParameters parameters) throws IOException {
    Feed.requireCurrent(home, replicat, parameters.common());
    StreamVariables.requireSame(home, replicat, parameters.maps().stream().map(MapRule::rows));
    Trail trail = replicat.inputTrail(home);
    Feed local = Feed.inHome(home, trail);
    Endpoint given = source == null ? null : Logins.resolve(home, source, home.environment());
    if (local == null) {
      if (given == null) {
        throw new Fault(
            Code.NO_FEED,
            "No Extract of this home leads to trail " + trail + ".",
            "Add SOURCE and an alias of the credential store that logs in to the source.");
      }
      return Feed.askGroups(home, trail, given);
    }
    for (Feed.Hop hop : local.hops()) {
      Group group = requireNonNull(hop.group());
      Feed.requireCurrent(home, group, hop.parameters().common());
      StreamVariables.requireSame(
          home, group, hop.parameters().tables().stream().map(TableRule::rows));
    }
    // Only now does a starting Extract have its registration.
    Feed settled = requireNonNull(Feed.inHome(home, trail));
    return given == null
        ? settled
        : new Feed(given, settled.hops(), settled.selections(), settled.ownPublications());
  }

  /** Groups of another home have just answered a marker, so they run. */
  private Link.Upstream upstream(Feed feed) throws IOException {
    String stopped = null;
    for (Feed.Hop hop : feed.hops()) {
      if (stopped == null && hop.group() != null && !Observed.of(home, hop.name()).isAlive()) {
        stopped = hop.group().title();
      }
    }
    return new Link.Upstream(feed.hops().get(0).parameters().common().ddl().isOn(), stopped);
  }

  /**
   * A task must not read a table that a rename has taken out from under its mask, any more than the
   * stream may.
   */
  private Link.Capture guarded(Feed feed, TableMap map) {
    return connection -> {
      Link.Captured captured = feed.capturedTables(connection);
      Lsn now = Slot.walEnd(connection);
      for (int hop = 0; hop < feed.hops().size(); hop++) {
        if (feed.hops().get(hop).group() != null) {
          require(feed.hops().get(hop).name(), captured, now, feed.selections().get(hop)::guarded);
        }
      }
      require(replicat.name(), captured, now, map::guarded);
      return captured;
    };
  }

  private void require(GroupName group, Link.Captured captured, Lsn now, RenameGuard.Rules rules)
      throws IOException {
    RenameGuard guard = new RenameGuard(home, group);
    captured
        .tables()
        .forEach(
            table ->
                guard.require(table.definition().oid(), table.definition().lineage(), now, rules));
  }
}
