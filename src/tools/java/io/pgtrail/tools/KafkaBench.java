package io.pgtrail.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.Broker;
import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Server;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;

/**
 * Times a backlog from the source into one broker: by Extract and Replicat, and by the Debezium
 * engine with a producer.
 */
final class KafkaBench {
  private KafkaBench() {}

  static void measure(Database source, Server targets) {
    try (Backlog backlog = new Backlog(source, targets, Workload.OLTP);
        Broker broker = new Broker(List.of("-Xmx1g"))) {
      List<Installation> homes =
          IntStream.range(0, Bench.ROUNDS)
              .mapToObj(round -> backlog.capture(Backlog.PLAIN))
              .toList();
      List<String> slots =
          IntStream.range(0, Bench.ROUNDS).mapToObj(round -> backlog.slot()).toList();
      List<String> tables =
          source
              .query(
                  "SELECT schemaname || '.' || tablename FROM pg_publication_tables WHERE pubname = '"
                      + Backlog.PUBLICATION
                      + "'")
              .lines()
              .toList();
      backlog.write();
      double[] theirs = new double[Bench.ROUNDS];
      double[] ours = new double[Bench.ROUNDS];
      for (int round = 0; round < Bench.ROUNDS; round++) {
        String server = "ours" + round;
        List<NewTopic> topics =
            Stream.of(server, slots.get(round))
                .flatMap(
                    prefix ->
                        tables.stream()
                            .map(table -> new NewTopic(prefix + "." + table, 3, (short) 1)))
                .toList();
        broker.administer(admin -> admin.createTopics(topics).all());
        theirs[round] = CaptureBench.drainWithDebezium(source, slots.get(round), broker.address());
        try (Installation home = homes.get(round)) {
          ours[round] = drain(home, broker, server);
        }
        AtomicLong records = new AtomicLong();
        tables.forEach(
            table -> broker.read(server + "." + table, record -> records.incrementAndGet()));
        assertThat(records.get()).isEqualTo(4L * Workload.OLTP.transactions() + 1);
        broker.administer(
            admin -> admin.deleteTopics(topics.stream().map(NewTopic::name).toList()).all());
      }
      Bench.report("kafka", "Debezium", theirs, "pgtrail", ours);
    }
  }

  private static double drain(Installation home, Broker broker, String server) {
    home.write("conf/kafka.properties", "bootstrap.servers=" + broker.address());
    home.write(
        "conf/r1.prm",
        "TARGETKAFKA conf/kafka.properties, CHECKPOINTTOPIC "
            + server
            + ".checkpoint\nFORMAT DEBEZIUM, SERVERNAME "
            + server
            + "\n"
            + Backlog.PLAIN);
    try (KafkaConsumer<String, String> marker = broker.consumer(server + ".marker.beat")) {
      return Bench.seconds(
          () -> {
            home.start("extract", "e1");
            home.start("replicat", "r1");
            while (marker.poll(Duration.ofSeconds(1)).isEmpty()) {
              home.requireRunning();
            }
          });
    }
  }
}
