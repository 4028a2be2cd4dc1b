package io.pgtrail.support;

import java.io.IOException;

/** A second home with a Manager, to which a pipeline's trail is pumped through a proxy. */
public final class RemoteSite implements AutoCloseable {
  public final Installation home = new Installation();
  public final int port = Scratch.freePort();
  public final Proxy proxy = new Proxy(port);

  public RemoteSite() {
    home.write("conf/mgr.prm", "PORT " + port + "\nBINDADDRESS 127.0.0.1\n");
  }

  /** Returns the token. */
  public String pairWith(Installation sender) {
    String token = home.shell("ADD PEER sender").replaceFirst("(?s).*TOKEN (\\S+).*", "$1");
    sender.shell("ADD REMOTE 127.0.0.1, MGRPORT " + proxy.port() + ", TOKEN " + token);
    return token;
  }

  /** The pump p1, from dirdat/aa to this site. */
  public void addPump(Installation sender, String trail, String hostOptions, String tables) {
    String login = sender.read("dirchk/P1.reg").isEmpty() ? "" : "DBLOGIN USERIDALIAS src\n";
    sender.write(
        "conf/p1.prm",
        "EXTRACT p1\nPASSTHRU\nRMTHOST 127.0.0.1, MGRPORT "
            + proxy.port()
            + hostOptions
            + "\nRMTTRAIL "
            + trail
            + "\n"
            + tables);
    sender.shell(
        login
            + "ADD EXTRACT p1, EXTTRAILSOURCE dirdat/aa\nADD RMTTRAIL "
            + trail
            + ", EXTRACT p1, MEGABYTES 1");
  }

  /** The Replicat r1, which applies dirdat/rt. */
  public void addReplicat(Database target) {
    home.write("conf/r1.prm", "USERID " + target.address("postgres") + "\nMAP *.*, TARGET *.*;");
    home.shell(
        "DBLOGIN USERID "
            + target.address("postgres")
            + "\nADD CHECKPOINTTABLE\nADD REPLICAT r1, EXTTRAIL dirdat/rt");
  }

  @Override
  public void close() throws IOException {
    proxy.close();
    home.close();
  }
}
