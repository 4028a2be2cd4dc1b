package io.pgtrail.params;

/** What the positional toggles GETTRUNCATES and IGNORETRUNCATES have said so far. */
public enum Truncates {
  /** Neither: replicate TRUNCATE wherever that is safe. */
  DEFAULT,
  GET,
  IGNORE
}
