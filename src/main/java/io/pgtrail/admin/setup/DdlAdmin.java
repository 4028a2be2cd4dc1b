package io.pgtrail.admin.setup;

import io.pgtrail.admin.Admin;
import io.pgtrail.extract.ddl.DdlCapture;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.log.DdlHistory;
import io.pgtrail.runtime.security.Logins;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** INFO DDL and VIEW DDL. */
public record DdlAdmin(Admin admin, Home home) {
  /** How the capture stands in one database. */
  public record Source(String database, DdlCapture.Standing standing) {}

  /** Returns the database of the DBLOGIN, or else those of this home's Extracts. */
  private List<Endpoint> sources() throws IOException {
    Map<String, Endpoint> sources = new LinkedHashMap<>();
    for (Group group : admin.login() != null ? List.<Group>of() : admin.groups().all()) {
      if (group.captures() && Files.exists(group.parameterPath(home))) {
        Endpoint endpoint = Logins.ofExtract(home, group);
        sources.putIfAbsent(endpoint.hosts() + "/" + endpoint.database(), endpoint);
      }
    }
    return sources.isEmpty() ? List.of(admin.requireLogin()) : List.copyOf(sources.values());
  }

  public List<Source> info() throws IOException {
    List<Source> all = new ArrayList<>();
    for (Endpoint source : sources()) {
      all.add(
          new Source(
              source.toString(),
              Admin.on(
                  source,
                  "look at the capture of DDL",
                  connection ->
                      new DdlCapture(connection, source, home.globals().schema()).standing())));
    }
    return all;
  }

  /** What a superuser would have to run for the login's role. */
  public String installation() throws IOException {
    Endpoint source = admin.requireLogin();
    return Admin.on(
        source,
        "look at the capture of DDL",
        connection -> new DdlCapture(connection, source, home.globals().schema()).missingSql());
  }

  public List<DdlHistory.Entry> history(Group group) throws IOException {
    return new DdlHistory(home, group).read();
  }
}
