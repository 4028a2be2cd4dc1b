package io.pgtrail.web;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.monitor.Readings;
import io.pgtrail.config.Listening;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.home.GroupKind;
import java.io.IOException;

/** Serves METRICSPORT: metrics and health in plain HTTP, without a login, as scrapers expect. */
public final class MetricsPort implements ManagerPorts.Served {
  private final Readings readings;
  private final HttpListener port;

  /** Reports on the process's own group, or on all groups if the process is Manager. */
  public MetricsPort(GroupRun run, Listening listening) {
    readings =
        new Readings(
            new Admin(run.home(), run.notices()),
            run.group().kind() == GroupKind.MANAGER ? null : run.group().name());
    try {
      port = new HttpListener(listening, null, run.notices(), this::answer);
    } catch (Fault taken) {
      readings.close();
      throw taken;
    }
    String where = "Metrics are at http://" + listening + "/metrics, and health at /health.";
    run.notices().tell(Code.PROCESS_EVENT, where);
  }

  private void answer(Exchange exchange) throws IOException {
    switch (exchange.method().replace("HEAD", "GET") + " " + exchange.path()) {
      case "GET /metrics" -> exchange.send(Metrics.TYPE, Metrics.of(readings));
      case "GET /health" -> exchange.sendJson(health(exchange, readings));
      default -> throw HttpFault.notFound("This port has /metrics and /health.");
    }
  }

  static Readings.Health health(Exchange exchange, Readings readings) throws IOException {
    Readings.Health health = readings.health();
    exchange.setStatus(health.healthy() ? 200 : 503);
    return health;
  }

  @Override
  public void close() {
    port.close();
    readings.close();
  }
}
