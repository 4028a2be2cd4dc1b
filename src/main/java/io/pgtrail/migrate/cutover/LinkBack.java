package io.pgtrail.migrate.cutover;

import io.pgtrail.model.Findings;
import io.pgtrail.model.Lsn;
import java.io.IOException;

/** The pipeline from the target to the old source, which REVERSE asks for. */
public interface LinkBack {
  /** Adds what would keep it from being set up. It changes nothing. */
  void check(Findings findings) throws IOException;

  /** Creates its groups and its slot, and starts nothing. After a failure nothing of it is left. */
  void setUp() throws IOException;

  /** Removes one that was set up and never opened. */
  void remove() throws IOException;

  /** Records where the application will begin in the target's WAL. It runs in the pause. */
  void beginAt(Lsn targetLsn) throws IOException;

  /** Retires the forward link for good, and starts this one. It can be repeated. */
  void open() throws IOException;

  /** Whether an earlier CUTOVER has opened it. One that was only set up is removed. */
  boolean hasBeenOpened() throws IOException;

  /** Adds an error if the source has been written since the forward link was retired. */
  void verify(Findings findings) throws IOException;
}
