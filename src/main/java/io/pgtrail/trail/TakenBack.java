package io.pgtrail.trail;

/**
 * What has been read past a trail's durable end does not count. The reader's owner undoes what it
 * has made of it, and resets the reader to a mark at or before that end.
 */
public final class TakenBack extends RuntimeException {
  public TakenBack() {
    super(null, null, false, false);
  }
}
