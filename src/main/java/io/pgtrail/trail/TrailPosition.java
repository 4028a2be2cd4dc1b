package io.pgtrail.trail;

/** A file's sequence number and a byte offset in it. RBA 0 stands for the file's first record. */
public record TrailPosition(int sequence, long rba) implements Comparable<TrailPosition> {
  public static final TrailPosition START = new TrailPosition(0, 0);

  public boolean isBefore(TrailPosition other) {
    return compareTo(other) < 0;
  }

  @Override
  public int compareTo(TrailPosition other) {
    return sequence != other.sequence
        ? Integer.compare(sequence, other.sequence)
        : Long.compare(rba, other.rba);
  }
}
