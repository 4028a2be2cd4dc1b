package io.pgtrail.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/**
 * Tells one set of filters and mappings from another without showing them, since they may hold the
 * key of a hash. Zero stands for none.
 *
 * @param rows a digest of the rules that choose rows and operations
 * @param values a digest of the rules that choose columns and compute values
 */
public record RuleDigest(int rows, int values) {
  public static final RuleDigest NONE = new RuleDigest(0, 0);

  /** Of rules that are given as text, which is empty where there are none. */
  public static RuleDigest of(String rows, String values) {
    return new RuleDigest(digest(rows), digest(values));
  }

  private static int digest(String text) {
    try {
      return text.isEmpty()
          ? 0
          : ByteBuffer.wrap(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)))
              .getInt();
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("SHA-256 is not available", e);
    }
  }

  /** A sum, so that a filter counts the same in whichever group of a pipeline it stands. */
  public RuleDigest plus(RuleDigest other) {
    return new RuleDigest(rows + other.rows, values + other.values);
  }
}
