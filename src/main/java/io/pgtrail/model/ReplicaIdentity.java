package io.pgtrail.model;

/** What the source logs of a row's old values. */
public enum ReplicaIdentity {
  DEFAULT('d'),
  NOTHING('n'),
  FULL('f'),
  INDEX('i');

  private final char letter;

  ReplicaIdentity(char letter) {
    this.letter = letter;
  }

  /** From the letter that the catalog, pgoutput and the trail use. */
  public static ReplicaIdentity of(int letter) {
    for (ReplicaIdentity identity : values()) {
      if (identity.letter == letter) {
        return identity;
      }
    }
    throw new IllegalArgumentException("unknown replica identity " + letter);
  }

  public char letter() {
    return letter;
  }
}
