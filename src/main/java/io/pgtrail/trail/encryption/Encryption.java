package io.pgtrail.trail.encryption;

/** How a writer stores the new files of a trail, and its spools. */
public enum Encryption {
  NONE,
  AES256
}
