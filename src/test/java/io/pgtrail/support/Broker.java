package io.pgtrail.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.jose4j.jwk.EcJwkGenerator;
import org.jose4j.jwk.EllipticCurveJsonWebKey;
import org.jose4j.jwk.JsonWebKeySet;
import org.jose4j.jws.JsonWebSignature;
import org.jose4j.jwt.JwtClaims;
import org.jose4j.keys.EllipticCurves;

/**
 * A throwaway Kafka broker on loopback, in KRaft mode. One port needs no login; on the others, the
 * user cdc is subject to ACLs.
 */
public final class Broker implements AutoCloseable {
  public static final String PASSWORD = "k4fka-s3cret";

  private final Path directory = Scratch.directory("pgtrail-kafka-");
  private final int port = Scratch.freePort();
  private final int loginPort = Scratch.freePort();
  private final int tlsPort = Scratch.freePort();
  private final Path certificate = Certificates.make(directory, "broker");
  private final EllipticCurveJsonWebKey signer =
      Scratch.unchecked(() -> EcJwkGenerator.generateJwk(EllipticCurves.P256));
  private final List<String> options;
  private Process process;

  /** The broker's process: formats its storage the first time. */
  public static void main(String[] arguments) {
    if (!Files.exists(Path.of(arguments[0]).resolveSibling("data"))) {
      kafka.tools.StorageTool.execute(
          new String[] {"format", "-t", "cGd0cmFpbC10ZXN0cy0wMQ", "-c", arguments[0]}, System.out);
    }
    kafka.Kafka.main(arguments);
  }

  public Broker(List<String> options) {
    // A Replicat that runs as a thread would have the whole JVM unpack the codecs in its home,
    // which its test deletes.
    List.of("ZstdTempFolder", "org.xerial.snappy.tempdir")
        .forEach(property -> System.setProperty(property, System.getProperty("java.io.tmpdir")));
    this.options =
        Stream.concat(
                options.stream(),
                Stream.of(
                    "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=file:"
                        + directory
                        + "/keys.json"))
            .toList();
    signer.setKeyId("test");
    Scratch.unchecked(
        () ->
            Files.writeString(directory.resolve("keys.json"), new JsonWebKeySet(signer).toJson()));
    Scratch.unchecked(
        () ->
            Files.writeString(
                directory.resolve("server.properties"),
                """
        process.roles=broker,controller
        node.id=1
        log.dirs=%1$s/data
        listeners=PLAINTEXT://127.0.0.1:%2$d,SASL_PLAINTEXT://127.0.0.1:%3$d,SASL_SSL://localhost:%6$d,CONTROLLER://127.0.0.1:%4$d
        controller.listener.names=CONTROLLER
        listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
        controller.quorum.voters=1@127.0.0.1:%4$d
        sasl.enabled.mechanisms=PLAIN
                listener.name.sasl_ssl.sasl.enabled.mechanisms=OAUTHBEARER
                listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;
                listener.name.sasl_ssl.oauthbearer.sasl.server.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler
                sasl.oauthbearer.jwks.endpoint.url=file:%1$s/keys.json
                sasl.oauthbearer.expected.audience=kafka
                ssl.keystore.location=%1$s/broker.jks
                ssl.keystore.password=%7$s
        listener.name.sasl_plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_cdc="%5$s";
        authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
        super.users=User:ANONYMOUS
        allow.everyone.if.no.acl.found=true
        auto.create.topics.enable=false
        num.partitions=3
        offsets.topic.replication.factor=1
        transaction.state.log.replication.factor=1
        transaction.state.log.min.isr=1
        transaction.state.log.num.partitions=1
        transaction.abort.timed.out.transaction.cleanup.interval.ms=100
        broker.session.timeout.ms=3000
        broker.heartbeat.interval.ms=300
        log.cleaner.dedupe.buffer.size=2097152
        """
                    .formatted(
                        directory,
                        port,
                        loginPort,
                        Scratch.freePort(),
                        PASSWORD,
                        tlsPort,
                        Certificates.STORE_PASSWORD)));
    Scratch.atExit(this::close);
    start();
  }

  public String address() {
    return "127.0.0.1:" + port;
  }

  /** Properties of a client that logs in. */
  public String login(String password) {
    return """
        bootstrap.servers=127.0.0.1:%d
        security.protocol=SASL_PLAINTEXT
        sasl.mechanism=PLAIN
        sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="cdc" password="%s";
        """
        .formatted(loginPort, password);
  }

  /** Returns the address on which it takes a {@link #token}, under TLS. */
  public String tlsAddress() {
    return "localhost:" + tlsPort;
  }

  public String token() {
    JwtClaims claims = new JwtClaims();
    claims.setSubject("cdc");
    claims.setAudience("kafka");
    claims.setIssuedAtToNow();
    claims.setExpirationTimeMinutesInTheFuture(60);
    JsonWebSignature signature = new JsonWebSignature();
    signature.setPayload(claims.toJson());
    signature.setKey(signer.getPrivateKey());
    signature.setKeyIdHeaderValue(signer.getKeyId());
    signature.setAlgorithmHeaderValue("ES256");
    return Scratch.unchecked(signature::getCompactSerialization);
  }

  public Path certificate() {
    return certificate;
  }

  public void start() {
    process =
        Scratch.unchecked(
            () ->
                Jvm.command(options, Broker.class.getName(), directory + "/server.properties")
                    .redirectErrorStream(true)
                    .redirectOutput(directory.resolve("log").toFile())
                    .start());
    Installation.await()
        .alias("the broker")
        .until(
            () -> {
              assertThat(process.isAlive()).as(Files.readString(directory.resolve("log"))).isTrue();
              try (Socket probe = new Socket(InetAddress.getLoopbackAddress(), port)) {
                return true;
              } catch (IOException notYet) {
                return false;
              }
            });
    administer(admin -> admin.listTopics().names());
  }

  /** SIGKILL. */
  public void kill() {
    process.destroyForcibly().onExit().join();
  }

  public <T> T administer(Function<org.apache.kafka.clients.admin.Admin, KafkaFuture<T>> request) {
    try (org.apache.kafka.clients.admin.Admin admin =
        org.apache.kafka.clients.admin.Admin.create(Map.of("bootstrap.servers", address()))) {
      return Scratch.unchecked(() -> request.apply(admin).get());
    }
  }

  /** A read_committed consumer at the start of a topic, once that exists. */
  public KafkaConsumer<String, String> consumer(String topic) {
    KafkaConsumer<String, String> consumer =
        new KafkaConsumer<>(
            Map.of(
                "bootstrap.servers",
                address(),
                "isolation.level",
                "read_committed",
                "auto.offset.reset",
                "earliest",
                "fetch.max.wait.ms",
                50,
                "max.poll.records",
                100_000),
            new StringDeserializer(),
            new StringDeserializer());
    Installation.await()
        .alias("the topic " + topic)
        .until(() -> !consumer.partitionsFor(topic).isEmpty());
    consumer.assign(
        consumer.partitionsFor(topic).stream()
            .map(partition -> new TopicPartition(topic, partition.partition()))
            .toList());
    return consumer;
  }

  /** The committed records of a topic that nobody is writing to, each partition's in order. */
  public List<ConsumerRecord<String, String>> read(String topic) {
    List<ConsumerRecord<String, String>> records = new ArrayList<>();
    read(topic, records::add);
    return records;
  }

  public void read(String topic, Consumer<ConsumerRecord<String, String>> taker) {
    try (KafkaConsumer<String, String> consumer = consumer(topic)) {
      // Past the open transactions too, as each partition hears of a commit in its own time.
      Map<TopicPartition, OffsetSpec> partitions =
          consumer.assignment().stream()
              .collect(Collectors.toMap(partition -> partition, partition -> OffsetSpec.latest()));
      var ends = administer(admin -> admin.listOffsets(partitions).all());
      Instant deadline = Instant.now().plusSeconds(120);
      while (ends.entrySet().stream()
          .anyMatch(end -> consumer.position(end.getKey()) < end.getValue().offset())) {
        assertThat(Instant.now()).as("the end of " + topic).isBefore(deadline);
        consumer.poll(Duration.ofMillis(50)).forEach(taker);
      }
    }
  }

  @Override
  public void close() {
    kill();
    Scratch.delete(directory);
  }
}
