package io.pgtrail.admin;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.apply.Control;
import io.pgtrail.apply.TableStates;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.TableName;
import io.pgtrail.copy.Feeder;
import io.pgtrail.copy.Link;
import io.pgtrail.copy.Unit;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.fault.Findings;
import io.pgtrail.fault.Listing;
import io.pgtrail.home.GroupName;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.params.ExtractParameters;
import io.pgtrail.params.MapRule;
import io.pgtrail.params.ParameterFile;
import io.pgtrail.params.Words;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/**
 * The way home after a cutover: a pipeline from the target to the old source, for the same tables.
 */
final class ReverseLink {
  private final Admin admin;
  private final Link link;
  private final NamedPipeline pipeline;
  private final List<Feeder> feeders;

  /** Fails if the mapping cannot be turned round. It changes nothing. */
  ReverseLink(Admin admin, Link link) throws IOException {
    this.admin = admin;
    this.link = link;
    String name = link.replicat().name().value();
    pipeline = new NamedPipeline(admin, name.substring(0, Math.min(25, name.length())) + "_BACK");
    if (pipeline.exists()) {
      throw new Fault(
          Code.GROUP_EXISTS,
          "The link back, " + Listing.of(pipeline.groups()) + ", exists already.",
          "Leave REVERSE out, or DELETE those groups and remove their parameter files.");
    }
    feeders =
        link.withSessions(
            "cutover",
            false,
            (source, session) -> {
              List<Unit> units =
                  Unit.of(link, source, session, link.control(session.connection()).states())
                      .units();
              units.forEach(ReverseLink::requireReversible);
              return units.stream().flatMap(unit -> unit.feeders().stream()).toList();
            });
  }

  private static void requireReversible(Unit unit) {
    for (Feeder feeder : unit.feeders()) {
      MapRule rule = feeder.route().rule();
      if (!rule.isPlain()
          || !rule.rows().keepsColumns()
          || !feeder.rows().definition().equals(feeder.rows().table().definition())
          || !feeder.route().source().equals(unit.feeders().get(0).route().source())) {
        throw rule.location()
            .error(
                unit.target()
                    + " is no plain copy of "
                    + feeder.route().source()
                    + ", so its changes cannot be sent back.",
                "Leave REVERSE out, and set up that link by hand.");
      }
    }
  }

  /**
   * The errors that opening it would meet on either server. They must be known before the
   * application is stopped.
   */
  Findings obstacles() throws IOException {
    Findings found = new Findings();
    ExtractParameters parameters =
        ExtractParameters.read(ParameterFile.received("the link back", tableStatements()), "");
    Admin.on(
        link.target(),
        "check the link back",
        connection -> {
          pipeline.checkSource(connection, link.target(), parameters, found);
          return true;
        });
    pipeline.checkTarget(
        link.source(),
        routes().stream().map(route -> List.of(route.source())).toList(),
        Set.of(),
        found);
    Findings errors = new Findings();
    found
        .errors()
        .forEach(
            error ->
                errors.error(
                    new Fault(
                        error.code(), "For the link back: " + error.problem(), error.remedy())));
    return errors;
  }

  private List<TableMap.Route> routes() {
    return feeders.stream().map(Feeder::route).filter(distinctTargets()).toList();
  }

  private String tableStatements() {
    return routes().stream().map(route -> "TABLE " + route.target() + ";\n").collect(joining());
  }

  /** Returns its groups, which run. */
  List<GroupName> open() throws IOException {
    List<TableMap.Route> routes = routes();
    String heading = "The link back from a cutover of " + link.replicat().title() + ".";
    try {
      Admin.on(
          link.target(),
          "give the tables a replica identity",
          connection -> {
            Set<TableName> targets = routes.stream().map(TableMap.Route::target).collect(toSet());
            for (SourceTable table : SourceTable.all(connection)) {
              if (!table.hasIdentity() && table.lineage().stream().anyMatch(targets::contains)) {
                admin
                    .as(link.target())
                    .trandata()
                    .add(
                        Words.whole(table.name().sql(), Words::tablePattern),
                        false,
                        identity -> {});
              }
            }
            return true;
          });
      pipeline.setUp(
          link.target(),
          link.source(),
          pipeline.extractFile(heading, tableStatements()),
          pipeline.replicatFile(
              heading,
              routes.stream()
                  .map(route -> "MAP " + route.target() + ", TARGET " + route.source() + ";\n")
                  .collect(joining())));
      admin.checks().group(pipeline.replicat()).requireNoError();
      admin.processes().start(pipeline.extract(), null);
      admin.processes().start(pipeline.replicat(), null);
    } catch (IOException | RuntimeException e) {
      pipeline.remove();
      throw e;
    }
    retireForward();
    return pipeline.groups();
  }

  private static Predicate<TableMap.Route> distinctTargets() {
    Set<TableName> seen = new HashSet<>();
    return route -> seen.add(route.target());
  }

  /**
   * On the target, so that what comes back to the source is never applied there again, whoever
   * starts the Replicat.
   */
  private void retireForward() throws IOException {
    Admin.on(
        link.target(),
        "retire the forward link",
        connection ->
            Sql.inTransaction(
                connection,
                () -> {
                  Control control = link.control(connection);
                  control.lock();
                  for (Feeder feeder : feeders) {
                    control
                        .states()
                        .set(
                            feeder.oid(),
                            feeder.route(),
                            TableStates.State.RETIRED,
                            Lsn.ZERO,
                            true,
                            "");
                  }
                  return true;
                }));
  }
}
