package io.pgtrail.target.event;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import io.pgtrail.model.Code;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.support.Broker;
import io.pgtrail.support.Certificates;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Jvm;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Recipes;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Scale;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Writer;
import io.pgtrail.target.TargetContract;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

class KafkaIT extends PipelineTestBase {
  private static final String PROPERTIES = "conf/kafka.properties";
  private static final String MAPS =
      "MAP public.*, TARGET public.*;\nMAP marker.*, TARGET marker.*;\n";
  private static Broker broker;

  @BeforeAll
  static void startBroker() {
    broker = new Broker(Jvm.BRIEF);
  }

  @AfterAll
  static void stopBroker() {
    broker.close();
  }

  private void setUp(String properties, String parameters) {
    home.write(PROPERTIES, properties);
    home.write("conf/r1.prm", "TARGETKAFKA " + PROPERTIES + parameters + "\n" + MAPS);
    pipeline.shell("DBLOGIN USERIDALIAS src\nADD TRANDATA public.*");
    pipeline.addExtract();
    pipeline.shell("ADD REPLICAT r1, EXTTRAIL dirdat/aa");
  }

  private List<ConsumerRecord<String, String>> topic(String table) {
    return broker.read(source.name() + ".public." + table);
  }

  private static List<String> operations(List<ConsumerRecord<String, String>> records) {
    return records.stream()
        .map(
            record ->
                record.key() + " " + Events.parse(record.value()).path("op").asText("tombstone"))
        .toList();
  }

  @Test
  @Tag(Scale.LONG)
  void eachChangeArrivesOnceAndInOrderAcrossLoadsKillsABrokersCrashAndARival() throws IOException {
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT g, 0 FROM generate_series(1, 3000) g");
    setUp("bootstrap.servers=" + broker.address(), "");
    pipeline.startExtract();
    try (Writer writer = Events.counting(source)) {
      writer.awaitMore(20);
      assertThat(pipeline.shell("LOAD r1")).contains("public.t");
      pipeline.startReplicat();
      Events.awaitChanges(home);
      home.kill("r1");
      home.write(
          PROPERTIES, home.read(PROPERTIES) + "\nrequest.timeout.ms=2000\nmax.block.ms=4000\n");
      pipeline.startReplicat();
      Events.awaitChanges(home);
      broker.kill();
      home.awaitWhileRunning(
          "INFO to say why", () -> pipeline.shell("INFO r1").contains("does not answer"));
      pipeline.awaitSlotAt(source.query("SELECT pg_current_wal_lsn()"));
      broker.start();
      Events.awaitSent(pipeline);
      pipeline.shell("LOAD r1, TABLE public.t");
      Events.awaitSent(pipeline);
      // With the usual patience, or a slow moment could have it connect anew, and fence the rival.
      home.kill("r1");
      home.write(PROPERTIES, "bootstrap.servers=" + broker.address());
      Events.awaitSent(pipeline);

      try (Installation rival = new Installation()) {
        rival.write(PROPERTIES, "bootstrap.servers=" + broker.address());
        rival.write("conf/r1.prm", home.read("conf/r1.prm"));
        rival.shell("ADD REPLICAT r1, EXTTRAIL " + home.path("dirdat/aa"));
        rival.start("replicat", "r1");
        Installation.await()
            .untilAsserted(
                () ->
                    assertThat(home.stderr("r1"))
                        .as(rival.stderr("r1"))
                        .contains("Another producer"));
        assertThat(home.awaitExit("r1").failure()).contains(Code.CHECKPOINT_MOVED.id());
        Events.awaitChanges(rival);
        rival.kill("r1");
        new Groups(rival.home()).delete(new GroupName("r1"));
      }
    }
    Events.awaitSent(pipeline);

    List<ConsumerRecord<String, String>> records = topic("t");
    assertThat(Events.replayCounters(records.stream().map(ConsumerRecord::value)))
        .isEqualTo(source.query("TABLE t ORDER BY id"));
    assertThat(operations(records))
        .filteredOn(operation -> operation.startsWith("{\"id\":3000}"))
        .containsExactly("{\"id\":3000} r", "{\"id\":3000} r");
    assertThat(records.stream().map(ConsumerRecord::partition).distinct()).hasSize(3);
    assertThat(pipeline.refused("VERIFY r1")).contains("which writes to Kafka");
  }

  @Test
  void theManualsRecipeSendsTombstonesTruncatesAndDdlThroughALogin() {
    source.run("CREATE TABLE orders (id int PRIMARY KEY, card text, total numeric(8,2))");
    pipeline.extractParameters("DDL INCLUDE MAPPED\nTABLE public.*;");
    setUp(broker.login("wrong"), "");
    home.write(
        "conf/r1.prm",
        Recipes.of("events", "k1").replace("k1", "r1") + "MAP marker.*, TARGET marker.*;");
    assertThat(pipeline.refused("CHECK r1")).contains(Code.LOGIN_REFUSED.id());
    home.write(PROPERTIES, broker.login(Broker.PASSWORD).replace("password=\"", "\""));
    assertThat(pipeline.refused("CHECK r1"))
        .contains("sasl.jaas.config cannot be read")
        .doesNotContain(Broker.PASSWORD);
    home.write(PROPERTIES, broker.login(Broker.PASSWORD) + "acks=1");
    assertThat(pipeline.refused("CHECK r1")).contains("acks must be all");
    home.write(PROPERTIES, broker.login(Broker.PASSWORD));
    assertThat(pipeline.shell("CHECK r1")).contains("answers");

    source.run(
        "INSERT INTO orders VALUES (1, 'canary', 9.5)",
        "UPDATE orders SET id = 2",
        "ALTER TABLE orders ADD note text",
        "TRUNCATE orders");
    Events.awaitSent(pipeline);
    List<ConsumerRecord<String, String>> records = broker.read("cdc.public.orders");
    assertThat(operations(records))
        .containsExactlyInAnyOrder(
            "{\"id\":1} c", "{\"id\":1} d", "{\"id\":1} tombstone", "{\"id\":2} c", "null t");
    assertThat(records)
        .anyMatch(record -> record.headers().lastHeader("__debezium.oldkey") != null)
        .noneMatch(record -> String.valueOf(record.value()).contains("canary"));
    assertThat(records)
        .anyMatch(
            record -> Events.parse(record.value()).at("/after/total").asText().equals("9.50"));
    assertThat(broker.read("cdc.ddl"))
        .singleElement()
        .satisfies(
            record ->
                assertThat(
                        Events.parse(record.value())
                            .at("/tableChanges/0/table/columns")
                            .findValuesAsText("name"))
                    .containsExactly("id", "total", "note"));
    assertThat(Scratch.unchecked(() -> home.filesHolding(Broker.PASSWORD)))
        .containsExactly(home.path(PROPERTIES));
  }

  @Test
  void whatTheBrokerRefusesStopsItOrFollowsReperror() {
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY, v text); CREATE TABLE denied (id int PRIMARY KEY)");
    String prefix = source.name() + ".public.";
    broker.administer(
        admin ->
            admin
                .createTopics(
                    List.of(
                        new NewTopic(prefix + "t", 1, (short) 1)
                            .configs(Map.of("max.message.bytes", "300000"))))
                .all());
    broker.administer(
        admin ->
            admin
                .createAcls(
                    List.of(
                        new AclBinding(
                            new ResourcePattern(
                                ResourceType.TOPIC, prefix + "denied", PatternType.LITERAL),
                            new AccessControlEntry(
                                "User:cdc", "*", AclOperation.ALL, AclPermissionType.DENY))))
                .all());
    setUp(broker.login(Broker.PASSWORD), "");
    source.run(
        "INSERT INTO t VALUES (1, 'small')",
        "INSERT INTO t VALUES (2, 'small'), (3, repeat('x', 400000)), (4, repeat('x', 2000000))",
        "INSERT INTO denied VALUES (5)");

    assertThat(pipeline.replicatAbend())
        .contains(
            Code.EVENT_REFUSED.id(),
            "INSERT on public.t with key (id)=(",
            "max.message.bytes",
            "RBA");
    assertThat(operations(topic("t"))).containsExactly("{\"id\":1} c");

    home.write("conf/r1.prm", "REPERROR (54000, DISCARD)\n" + home.read("conf/r1.prm"));
    assertThat(pipeline.replicatAbend())
        .contains(
            "INSERT on public.denied with key (id)=(5)",
            prefix + "denied is refused",
            "Write and Describe");
    assertThat(operations(topic("t"))).containsExactly("{\"id\":1} c", "{\"id\":2} c");
    home.write("conf/r1.prm", "REPERROR (42501, IGNORE)\n" + home.read("conf/r1.prm"));
    assertThat(
            home.read("dirrpt/R1.dsc")
                .lines()
                .map(line -> Events.parse(line).at("/after/id").asText())
                .distinct())
        .containsExactly("3", "4");

    pipeline.shell("LOAD r1, TABLE public.t, REPLACE");
    assertThat(operations(topic("t"))).endsWith("null t", "{\"id\":1} r", "{\"id\":2} r");
  }

  @Test
  @Tag(Scale.LONG)
  void aTransactionThatOutlastsTheBrokersTimeoutStopsItAndShowsNothing() {
    source.run("CREATE TABLE t (id int PRIMARY KEY)");
    setUp(
        "bootstrap.servers=" + broker.address() + "\ntransaction.timeout.ms=600\nbatch.size=0\n",
        "");
    source.run("INSERT INTO t SELECT generate_series(1, 20000)");
    assertThat(pipeline.replicatAbend())
        .contains(Code.KAFKA_FAILED.id(), "took longer than transaction.timeout.ms");
    assertThat(topic("t")).isEmpty();

    home.write(PROPERTIES, "bootstrap.servers=" + broker.address());
    Events.awaitSent(pipeline);
    assertThat(topic("t").size()).isEqualTo(20_000);
  }

  @Test
  @Tag(Scale.LONG)
  void aConsumerSeesEachChangeOnceAndInOrderAcrossACutover() {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY, n int)");
    pipeline.setUp();
    home.write(PROPERTIES, "bootstrap.servers=" + broker.address());
    home.write("conf/k1.prm", "TARGETKAFKA " + PROPERTIES + "\nMAP public.*, TARGET public.*;");
    pipeline.shell("ADD REPLICAT k1, EXTTRAIL dirdat/aa");
    home.start("replicat", "k1");
    pipeline.sync();
    try (Writer writer = Events.counting(source)) {
      writer.awaitMore(200);
    }
    pipeline.shell("CUTOVER r1, FENCE, REVERSE");
    home.awaitExit("e1").orFail();
    try (Writer writer = Events.counting(target)) {
      writer.awaitMore(200);
    }
    target.run("INSERT INTO t VALUES (999, 0)");
    home.awaitWhileRunning(
        "the last event", () -> operations(topic("t")).contains("{\"id\":999} c"));
    assertThat(Events.replayCounters(topic("t").stream().map(ConsumerRecord::value)))
        .isEqualTo(target.query("TABLE t ORDER BY id"));
  }

  /** As under Manager's unit, the process cannot write to the system's temporary directory. */
  @Test
  void aTokenFromAnIdentityProviderWorksUnderTlsAndSoDoTheNativeCodecs() throws IOException {
    String token = broker.token();
    HttpServer provider =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    provider.createContext(
        "/token",
        exchange -> {
          byte[] answer = ("{\"access_token\":\"" + token + "\"}").getBytes(UTF_8);
          exchange.sendResponseHeaders(200, answer.length);
          exchange.getResponseBody().write(answer);
          exchange.close();
        });
    provider.start();
    try {
      String login =
          Recipes.with("events", "OAUTHBEARER")
              .replace("kafka.example.org:9093", broker.tlsAddress())
              .replace(
                  "https://login.example.org",
                  "http://127.0.0.1:" + provider.getAddress().getPort())
              .replace("/etc/pgtrail/kafka-ca.pem", broker.certificate().toString());
      source.run("CREATE TABLE t (id int PRIMARY KEY)");
      setUp(
          login.replace(
              broker.certificate().toString(),
              Certificates.make(home.path(""), "stranger").toString()),
          "");
      assertThat(pipeline.refused("CHECK r1")).contains(Code.LOGIN_REFUSED.id(), "ssl.*");
      home.setEnvironment("PGTRAIL_JAVA_OPTS", "-Djava.io.tmpdir=/proc");
      for (String codec : List.of("zstd", "snappy")) {
        home.write(PROPERTIES, login + "compression.type=" + codec);
        source.run("INSERT INTO t SELECT count(*) FROM t");
        Events.awaitSent(pipeline);
        home.stop("r1");
      }
      assertThat(topic("t")).hasSize(2);
    } finally {
      provider.stop(0);
    }
  }

  @Test
  @GroupsRunAs(Runner.THREADS)
  void aCheckpointOfManyTablesIsReadBackFromItsParts() {
    source.run(
        "DO $$ BEGIN FOR i IN 1..210 LOOP EXECUTE format('CREATE TABLE t%s (id int PRIMARY KEY)', i); END LOOP; END $$");
    setUp("bootstrap.servers=" + broker.address(), ", CHECKPOINTTOPIC parts");
    Events.awaitSent(pipeline);
    home.stop("e1");
    pipeline.dropSlot();
    pipeline.shell("REGISTER EXTRACT e1, RESET");
    Events.awaitSent(pipeline);
    home.stop("r1");
    Scratch.delete(home.path("dirpcs/R1.tables"));
    Events.awaitSent(pipeline);
    assertThat(pipeline.shell("INFO r1")).contains("211 waiting for a load");
    assertThat(broker.read("parts")).anyMatch(record -> record.key().endsWith("#127"));
  }

  /** It must not run while another test of this class has killed the broker. */
  @Nested
  @Execution(ExecutionMode.SAME_THREAD)
  class Contract extends TargetContract {
    @Override
    protected String createTarget() throws IOException {
      Files.writeString(replicat.home.resolve(PROPERTIES), "bootstrap.servers=" + broker.address());
      // Kafka keeps the order of different keys only within a partition.
      NewTopic topic = new NewTopic(replicat.group.name().toString(), 1, (short) 1);
      broker.administer(admin -> admin.createTopics(List.of(topic)).all());
      return "TARGETKAFKA " + PROPERTIES + ", TOPIC " + replicat.group.name();
    }

    @Override
    protected List<String> keys() {
      return broker.read(replicat.group.name().toString()).stream()
          .map(record -> Events.parse(record.value()).path("after").path("id").asText())
          .toList();
    }
  }
}
