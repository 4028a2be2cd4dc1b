package io.pgtrail.target.kafka;

import static java.util.Objects.requireNonNullElse;
import static org.apache.commons.lang3.exception.ExceptionUtils.throwableOfType;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Outage;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.target.format.Refusal;
import java.util.List;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidPidMappingException;
import org.apache.kafka.common.errors.InvalidProducerEpochException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.InvalidTxnStateException;
import org.apache.kafka.common.errors.OutOfOrderSequenceException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.TransactionAbortableException;
import org.apache.kafka.common.errors.TransactionAbortedException;
import org.jspecify.annotations.Nullable;

/** Classifies the failures of Kafka's clients as transient or fatal, and gives each a remedy. */
final class KafkaFaults {
  private static final String INVALID_NAME = "42602";

  private static final List<Class<? extends Throwable>> TRANSIENT =
      List.of(
          RetriableException.class,
          TransactionAbortableException.class,
          TransactionAbortedException.class,
          InvalidTxnStateException.class,
          InvalidPidMappingException.class,
          OutOfOrderSequenceException.class);

  private KafkaFaults() {}

  static Fault of(Throwable failure, KafkaSettings settings) {
    String brokers = settings.brokers();
    if (isFenced(failure)) {
      return new Fault(
          Code.CHECKPOINT_MOVED,
          "Another producer has taken over the transactional.id %s of %s. Nothing was sent twice."
              .formatted(settings.transactionalId(), brokers),
          "Look for a second Replicat of this name, in another home or on another host. Stop it, and start this one again.");
    }
    if (has(failure, AuthenticationException.class)) {
      return new Fault(
          Code.LOGIN_REFUSED,
          "The login to " + brokers + " failed: " + message(failure),
          "Check the sasl.* and ssl.* properties.");
    }
    if (has(failure, AuthorizationException.class)) {
      return new Fault(
          Code.RIGHT_MISSING,
          brokers + " refuses this login: " + message(failure),
          "Allow it Write and Describe on the transactional.id %s and on the topics, and Read on that of the checkpoint."
              .formatted(settings.transactionalId()));
    }
    if (TRANSIENT.stream().anyMatch(kind -> has(failure, kind))
        || message(failure).contains("No resolvable bootstrap")
        // A batch that has expired on a dead broker has no exception class of its own.
        || message(failure).contains("hasn't received acknowledgment")) {
      return new Outage(
          Code.KAFKA_UNREACHABLE,
          brokers + " does not answer: " + message(failure),
          "Check that it runs, and bootstrap.servers and security.protocol.",
          null);
    }
    // The JAAS parser quotes the text that it cannot read, which may be a password.
    boolean mayQuoteSecret =
        has(failure, IllegalArgumentException.class)
            && settings.producer().containsKey("sasl.jaas.config");
    return new Fault(
        Code.KAFKA_FAILED,
        brokers
            + " cannot be used: "
            + (mayQuoteSecret ? "sasl.jaas.config cannot be read." : message(failure)),
        "Check the properties file, and try again.");
  }

  /** A producer is also fenced when the broker has aborted its transaction after a timeout. */
  static boolean isFenced(Throwable failure) {
    return has(failure, ProducerFencedException.class)
        || has(failure, InvalidProducerEpochException.class);
  }

  /** Returns the refusal if the broker rejects this topic or this record, and otherwise null. */
  static @Nullable Refusal refusal(Throwable failure, String topic) {
    TopicAuthorizationException denied =
        throwableOfType(failure, TopicAuthorizationException.class);
    String reason = "the topic " + topic + " is refused (" + message(failure) + ")";
    boolean isDenied =
        denied != null
            && (denied.unauthorizedTopics().isEmpty()
                || denied.unauthorizedTopics().contains(topic));
    if (isDenied || has(failure, PolicyViolationException.class)) {
      return new Refusal(
          SqlFaults.NO_RIGHT,
          reason,
          "Create it, and allow this login Write and Describe on it; or choose another by TOPIC.");
    }
    if (has(failure, InvalidTopicException.class)) {
      return new Refusal(
          INVALID_NAME, reason, "Choose another name, by TOPIC or by the TARGET of its MAP.");
    }
    if (has(failure, RecordTooLargeException.class)) {
      return tooLarge("its message is larger than the topic " + topic + " takes");
    }
    return !has(failure, InvalidRecordException.class)
        ? null
        : new Refusal(
            "23502", // not_null_violation
            "the topic " + topic + " does not take its message (" + message(failure) + ")",
            "A compacted topic needs a key: name one by KEYCOLS, leave TRUNCATE out by IGNORETRUNCATES, or set cleanup.policy=delete.");
  }

  static Refusal tooLarge(String reason) {
    return new Refusal(
        "54000", // program_limit_exceeded
        reason,
        "Raise max.request.size in the properties file and max.message.bytes of the topic, or leave the column out by COLSEXCEPT; REPERROR (54000, DISCARD) passes it over.");
  }

  static boolean has(Throwable failure, Class<? extends Throwable> kind) {
    return throwableOfType(failure, kind) != null;
  }

  private static String message(Throwable failure) {
    Throwable cause = failure.getCause();
    return cause != null && cause.getMessage() != null
        ? message(cause)
        : requireNonNullElse(failure.getMessage(), failure.getClass().getSimpleName());
  }
}
