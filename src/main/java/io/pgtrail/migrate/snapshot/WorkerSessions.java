package io.pgtrail.migrate.snapshot;

import io.pgtrail.target.postgres.ApplySession;
import java.sql.Connection;

/** One worker's sessions with both sides. Neither is in autocommit. */
public record WorkerSessions(Connection source, ApplySession target) {}
