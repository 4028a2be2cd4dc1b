/**
 * Writes, reads and recovers trails: numbered, append-only files of checksummed records.
 * docs/formats.md specifies the bytes.
 *
 * <pre>
 *   aa000000006      aa000000007          aa000000008
 * +-------------+  +------------------+  +----------------------------+
 * | B..C B..C B |  | ..C H B..C B.... |  | ..C B..C B..C B.....       |
 * +-------------+  +------------------+  +----------------------------+
 *   may be purged        ^                          ^         ^
 *                 slowest reader              durable end   write position
 *
 * B begin, C commit, H heartbeat
 * </pre>
 *
 * <h2>The durable end</h2>
 *
 * <p>A transaction may span files, but the durable end always lies between transactions. {@code
 * TrailSet.makeDurable} moves it in three steps: it fsyncs the trail files, writes and fsyncs the
 * {@code WriteCheckpoint}, and then announces the new end to readers ({@code DurableEnd}). One
 * checkpoint holds the source LSN and the ends of all of a group's trails, so no crash can leave
 * them disagreeing. The announcement is not synced. After a power failure it may be behind the
 * checkpoint, which delays readers until the writer starts, but it is never ahead.
 *
 * <h2>Recovery</h2>
 *
 * <p>Opening a {@code TrailSet} truncates whatever lies past the checkpoint. Nothing is lost by
 * that, since those bytes were never confirmed to the source, which sends them again. Damage before
 * the durable end is corruption, and stops the group with the file and the byte offset (RBA). A
 * failed fsync is never retried: the kernel may have dropped the dirty pages, and would report
 * success the second time. The writer is closed and recovered instead.
 *
 * <h2>Readers and purging</h2>
 *
 * <p>A trail has one writer, by a file lock, and any number of readers, which take no lock. A
 * {@code TrailReader} stops at the durable end, unless a Replicat has it look ahead into a large
 * transaction, which a recovery can take back. Otherwise it can finish every transaction that it
 * begins, and recovery never removes what it has read. Each reader records in {@code TrailReaders}
 * a position that is not ahead of its own durable checkpoint, and {@code Purge} removes only files
 * before the slowest of those.
 */
@NullMarked
package io.pgtrail.trail;

import org.jspecify.annotations.NullMarked;
