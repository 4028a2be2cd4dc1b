package io.pgtrail.web;

import io.pgtrail.command.job.Jobs;
import io.pgtrail.config.Listening;
import io.pgtrail.config.ManagerParameters;
import io.pgtrail.config.WebRule;
import io.pgtrail.manager.Manager;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.GroupRun;
import java.io.IOException;
import java.util.Objects;
import org.apache.commons.lang3.function.FailableFunction;
import org.jspecify.annotations.Nullable;

/**
 * Manager's WEBPORT and METRICSPORT. If one cannot be moved to its new address, it stays at the old
 * one, so a mistake locks nobody out. The console's jobs run on through a move.
 */
public final class ManagerPorts implements Manager.Ports, AutoCloseable {
  private final Port<WebRule> web;
  private final Port<Listening> metrics;

  /** Something that listens until it is closed. */
  interface Served extends AutoCloseable {
    @Override
    void close();
  }

  private static final class Port<R> {
    private final FailableFunction<R, Served, IOException> opener;
    private @Nullable R rule;
    private @Nullable Served served;

    Port(FailableFunction<R, Served, IOException> opener) {
      this.opener = opener;
    }

    void moveTo(@Nullable R wanted) throws IOException {
      R earlier = rule;
      if (!Objects.equals(wanted, earlier)) {
        try {
          open(wanted);
        } catch (IOException | Fault e) {
          open(earlier);
          throw e;
        }
      }
    }

    private void open(@Nullable R wanted) throws IOException {
      close();
      served = wanted == null ? null : opener.apply(wanted);
      rule = wanted;
    }

    void close() {
      if (served != null) {
        served.close();
      }
      served = null;
      rule = null;
    }
  }

  public ManagerPorts(GroupRun run) {
    Jobs jobs = new Jobs(run.home());
    web = new Port<>(rule -> new WebPort(run, rule, jobs));
    metrics = new Port<>(address -> new MetricsPort(run, address));
  }

  @Override
  public void serve(ManagerParameters parameters) throws IOException {
    web.moveTo(parameters.web());
    metrics.moveTo(parameters.metrics());
  }

  @Override
  public void close() {
    web.close();
    metrics.close();
  }
}
