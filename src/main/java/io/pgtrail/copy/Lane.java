package io.pgtrail.copy;

import io.pgtrail.apply.ApplySession;
import java.sql.Connection;

/** One worker's sessions with both sides. Neither is in autocommit. */
public record Lane(Connection source, ApplySession target) {}
