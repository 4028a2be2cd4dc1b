package io.pgtrail.web;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.Listening;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Notices;
import java.io.IOException;
import javax.net.ssl.SSLContext;
import org.eclipse.jetty.server.AbstractConnectionFactory;
import org.eclipse.jetty.server.ConnectionFactory;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.jspecify.annotations.Nullable;

/** Serves HTTP on one port, with its own thread pool. */
final class HttpListener implements AutoCloseable {
  private static final String CONTENT_POLICY =
      "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'";

  /** Sends the response, or throws the fault that is to be sent as an error. */
  @FunctionalInterface
  interface Responder {
    void answer(Exchange exchange) throws IOException;
  }

  private final Server server;

  /** Serves plain HTTP if {@code tls} is null. */
  HttpListener(
      Listening listening, @Nullable SSLContext tls, Notices notices, Responder responder) {
    QueuedThreadPool threads = new QueuedThreadPool(64, 2);
    threads.setName("http");
    threads.setDaemon(true);
    threads.setReservedThreads(0);
    server = new Server(threads);
    HttpConfiguration http = new HttpConfiguration();
    http.setSendServerVersion(false);
    // The SNI host check is off, since a pinned certificate need not name the host.
    http.addCustomizer(new SecureRequestCustomizer(false));
    SslContextFactory.Server secure = null;
    if (tls != null) {
      secure = new SslContextFactory.Server();
      secure.setSslContext(tls);
    }
    ConnectionFactory[] protocols =
        AbstractConnectionFactory.getFactories(secure, new HttpConnectionFactory(http));
    ServerConnector connector = new ServerConnector(server, 0, 1, protocols);
    connector.setHost(listening.address());
    connector.setPort(listening.port());
    server.addConnector(connector);
    server.setHandler(
        new Handler.Abstract() {
          @Override
          public boolean handle(Request request, Response response, Callback callback)
              throws IOException {
            // The idle timeout must not end a command that is silent for long. It still fails a
            // read or a write that waits for a slow client.
            request.addIdleTimeoutListener(silence -> false);
            serve(new Exchange(request, response), responder, notices);
            callback.succeeded();
            return true;
          }
        });
    try {
      server.start();
    } catch (Exception e) {
      close();
      String reason = requireNonNullElse(e.getCause(), e).getMessage();
      String problem = "Cannot listen on " + listening + ": " + reason + ".";
      throw new Fault(Code.GROUP_FAILED, problem, "Choose another port or address.", e);
    }
  }

  private static void serve(Exchange exchange, Responder responder, Notices notices)
      throws IOException {
    exchange.setHeader("Content-Security-Policy", CONTENT_POLICY);
    exchange.setHeader("X-Content-Type-Options", "nosniff");
    exchange.setHeader("Referrer-Policy", "no-referrer");
    exchange.setHeader("Cache-Control", "no-store");
    try {
      exchange.readBody();
      responder.answer(exchange);
    } catch (IOException | RuntimeException e) {
      Fault fault = Fault.of(e);
      if (fault.code() == Code.DEFECT) {
        notices.tell(Code.MANAGER_SETBACK, "Could not answer a request: " + fault.text());
      }
      exchange.fail(fault);
    }
  }

  @Override
  public void close() {
    try {
      server.stop();
    } catch (Exception e) {
      // The process is exiting, which closes the sockets anyway.
    }
  }
}
