package io.pgtrail.target.kafka;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Outage;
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

/**
 * Words the failures of Kafka's clients, and tells those that pass from those that need a person.
 */
final class KafkaFaults {
  private static final List<Class<? extends Throwable>> PASSING =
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
          "Another producer has taken over the transactional.id "
              + settings.transactionalId()
              + " of "
              + brokers
              + ". Nothing was sent twice.",
          "Look for a second Replicat of this name, in another home or on another host. Stop it, and start this one again.");
    }
    if (find(failure, AuthenticationException.class) != null) {
      return new Fault(
          Code.LOGIN_REFUSED,
          "The login to " + brokers + " failed: " + message(failure),
          "Check the sasl.* and ssl.* properties.");
    }
    if (find(failure, AuthorizationException.class) != null) {
      return new Fault(
          Code.RIGHT_MISSING,
          brokers + " refuses this login: " + message(failure),
          "Allow it Write and Describe on the transactional.id "
              + settings.transactionalId()
              + " and on the topics, and Read on that of the checkpoint.");
    }
    if (PASSING.stream().anyMatch(kind -> find(failure, kind) != null)
        || message(failure).contains("No resolvable bootstrap")
        // The producer gives a batch that has expired on a dead broker no exception class of its
        // own.
        || message(failure).contains("hasn't received acknowledgment")) {
      return new Outage(
          Code.KAFKA_UNREACHABLE,
          brokers + " does not answer: " + message(failure),
          "Check that it runs, and bootstrap.servers and security.protocol.",
          null);
    }
    // What cannot read a login's configuration quotes it.
    boolean mayQuoteSecret =
        find(failure, IllegalArgumentException.class) != null
            && settings.producer().containsKey("sasl.jaas.config");
    return new Fault(
        Code.KAFKA_FAILED,
        brokers
            + " cannot be used: "
            + (mayQuoteSecret ? "sasl.jaas.config cannot be read." : message(failure)),
        "Check the properties file, and try again.");
  }

  /** Also what a producer is told whose transaction the broker has given up. */
  static boolean isFenced(Throwable failure) {
    return find(failure, ProducerFencedException.class) != null
        || find(failure, InvalidProducerEpochException.class) != null;
  }

  /** Null unless it is this topic, or this very record, that is refused. */
  static @Nullable Refusal refusal(Throwable failure, String topic) {
    TopicAuthorizationException denied = find(failure, TopicAuthorizationException.class);
    String reason = "the topic " + topic + " is refused (" + message(failure) + ")";
    if ((denied != null
            && (denied.unauthorizedTopics().isEmpty()
                || denied.unauthorizedTopics().contains(topic)))
        || find(failure, PolicyViolationException.class) != null) {
      return new Refusal(
          "42501",
          reason,
          "Create it, and allow this login Write and Describe on it; or choose another by TOPIC.");
    }
    if (find(failure, InvalidTopicException.class) != null) {
      return new Refusal(
          "42602", reason, "Choose another name, by TOPIC or by the TARGET of its MAP.");
    }
    if (find(failure, RecordTooLargeException.class) != null) {
      return tooLarge("its message is larger than the topic " + topic + " takes");
    }
    return find(failure, InvalidRecordException.class) == null
        ? null
        : new Refusal(
            "23502",
            "the topic " + topic + " does not take its message (" + message(failure) + ")",
            "A compacted topic needs a key: name one by KEYCOLS, leave TRUNCATE out by IGNORETRUNCATES, or set cleanup.policy=delete.");
  }

  static Refusal tooLarge(String reason) {
    return new Refusal(
        "54000",
        reason,
        "Raise max.request.size in the properties file and max.message.bytes of the topic, or leave the column out by COLSEXCEPT; REPERROR (54000, DISCARD) passes it over.");
  }

  static <T> @Nullable T find(Throwable failure, Class<T> kind) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (kind.isInstance(cause)) {
        return kind.cast(cause);
      }
    }
    return null;
  }

  private static String message(Throwable failure) {
    Throwable cause = failure.getCause();
    return cause != null && cause.getMessage() != null
        ? message(cause)
        : requireNonNullElse(failure.getMessage(), failure.getClass().getSimpleName());
  }
}
