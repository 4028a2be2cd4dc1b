package io.pgtrail.admin;

import io.pgtrail.extract.CapturedTables;
import io.pgtrail.home.Group;
import io.pgtrail.home.Groups;
import io.pgtrail.home.Home;
import io.pgtrail.home.Logins;
import io.pgtrail.mapping.Outputs;
import io.pgtrail.mapping.Selection;
import io.pgtrail.params.ExtractParameters;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.schema.CapturedTable;
import io.pgtrail.trail.Trail;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The way that changes take to a trail within this home.
 *
 * @param hops the Extract that reads the source, then any pumps
 */
record Feed(List<Hop> hops) {
  /** A group, and which of its trails leads on. */
  record Hop(Group group, ExtractParameters parameters, int output) {}

  /** Null if the trail comes from another home. */
  static @Nullable Feed of(Home home, Trail last) throws IOException {
    Deque<Hop> hops = new ArrayDeque<>();
    Groups groups = new Groups(home);
    Set<Trail> seen = new HashSet<>();
    for (Trail trail = last; seen.add(trail); ) {
      Group writer = groups.writerOf(trail);
      if (writer == null) {
        return null;
      }
      hops.push(
          new Hop(
              writer,
              writer.extractParameters(home),
              writer.outputs().stream()
                  .map(output -> home.trail(output.path()))
                  .toList()
                  .indexOf(trail)));
      if (writer.captures()) {
        return new Feed(List.copyOf(hops));
      }
      trail = writer.inputTrail(home);
    }
    return null;
  }

  Hop extract() {
    return hops.get(0);
  }

  Endpoint source(Home home) throws IOException {
    return Logins.resolve(home, extract().parameters().common());
  }

  /** The source's tables whose changes reach the trail. */
  List<CapturedTable> tables(Home home, Connection connection) throws IOException, SQLException {
    Endpoint source = source(home);
    String ownSchema = home.globals().schema();
    List<CapturedTable> tables =
        new ArrayList<>(
            CapturedTables.of(
                connection,
                source,
                new Selection(extract().parameters(), source.database(), ownSchema),
                extract().parameters().publications()));
    for (Hop hop : hops) {
      Selection selection = new Selection(hop.parameters(), source.database(), ownSchema);
      Outputs outputs = new Outputs(home, hop.group(), hop.parameters());
      tables.removeIf(
          table ->
              selection.rulesFor(table.definition().lineage()).stream()
                  .noneMatch(rule -> outputs.indexOf(rule) == hop.output()));
    }
    return tables;
  }
}
