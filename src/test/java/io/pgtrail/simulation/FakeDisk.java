package io.pgtrail.simulation;

import io.pgtrail.support.Scratch;
import java.io.IOException;
import java.net.URI;
import java.nio.channels.FileChannel;
import java.nio.channels.SeekableByteChannel;
import java.nio.file.AccessMode;
import java.nio.file.CopyOption;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileStore;
import java.nio.file.FileSystem;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.FileAttributeView;
import java.nio.file.spi.FileSystemProvider;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;

/**
 * A disk in memory, behind java.nio.file, that keeps only what was synced for certain. One thread
 * uses it.
 */
public final class FakeDisk extends FileSystemProvider {
  /** Decides what goes wrong. */
  public interface Hazards {
    /**
     * Before each change: whether it is to fail. It may throw instead, as the death of the process.
     */
    default boolean strike() {
      return false;
    }

    /** Whether the sync that is being asked for is to do nothing. */
    default boolean omitsSync() {
      return false;
    }

    /** Hears of each "write" and "fsync" that has succeeded, with the file's name. */
    default void completed(String call, String file) {}
  }

  /** An error that {@link Hazards} has asked for. */
  public static final class Failure extends IOException {
    Failure(String message) {
      super(message);
    }
  }

  private final FakePaths paths = new FakePaths(this);
  private final Inode root = new Inode(true);
  private final Hazards hazards;
  private final Random random;

  public FakeDisk(Hazards hazards, Random random) {
    this.hazards = hazards;
    this.random = random;
  }

  /** One on which nothing goes wrong. */
  public FakeDisk() {
    this(new Hazards() {}, new Random(0));
  }

  public Path path(String name) {
    return paths.getPath(name);
  }

  public void cutPower() {
    root.cutPower(random);
  }

  static void risk(Hazards hazards) throws IOException {
    if (hazards.strike()) {
      throw new Failure("Input/output error");
    }
  }

  private Inode find(Path path) {
    Inode inode = root;
    for (Path name : FakePaths.plain(path).normalize()) {
      inode = inode == null ? null : inode.entries.get(name.toString());
    }
    return inode;
  }

  private Inode require(Path path) throws IOException {
    Inode inode = path == null ? root : find(path);
    if (inode == null) {
      throw new NoSuchFileException(path.toString()) {
        // Most are only the answer to Files.exists, and their stacks would take half the time.
        @Override
        public synchronized Throwable fillInStackTrace() {
          return this;
        }
      };
    }
    return inode;
  }

  private static String name(Path path) {
    return String.valueOf(FakePaths.plain(path).getFileName());
  }

  private Inode create(Path path, boolean isDirectory) throws IOException {
    if (find(path) != null) {
      throw new FileAlreadyExistsException(path.toString());
    }
    risk(hazards);
    Inode inode = new Inode(isDirectory);
    require(path.getParent()).link(entries -> entries.put(name(path), inode));
    return inode;
  }

  @Override
  public FileChannel newFileChannel(
      Path path, Set<? extends OpenOption> options, FileAttribute<?>... attributes)
      throws IOException {
    boolean creates =
        options.contains(StandardOpenOption.CREATE_NEW)
            || (options.contains(StandardOpenOption.CREATE) && find(path) == null);
    FileChannel channel =
        new FakeChannel(creates ? create(path, false) : require(path), name(path), hazards, random);
    return options.contains(StandardOpenOption.TRUNCATE_EXISTING) ? channel.truncate(0) : channel;
  }

  @Override
  public SeekableByteChannel newByteChannel(
      Path path, Set<? extends OpenOption> options, FileAttribute<?>... attributes)
      throws IOException {
    return newFileChannel(path, options);
  }

  @Override
  public DirectoryStream<Path> newDirectoryStream(
      Path directory, DirectoryStream.Filter<? super Path> filter) throws IOException {
    List<Path> entries =
        require(directory).entries.keySet().stream().map(directory::resolve).toList();
    return new DirectoryStream<>() {
      @Override
      public Iterator<Path> iterator() {
        return entries.iterator();
      }

      @Override
      public void close() {}
    };
  }

  @Override
  public void createDirectory(Path directory, FileAttribute<?>... attributes) throws IOException {
    create(directory, true);
  }

  @Override
  public void delete(Path path) throws IOException {
    require(path);
    risk(hazards);
    require(path.getParent()).link(entries -> entries.remove(name(path)));
  }

  /** Within one directory. */
  @Override
  public void move(Path from, Path to, CopyOption... options) throws IOException {
    Inode inode = require(from);
    risk(hazards);
    require(to.getParent())
        .link(
            entries -> {
              entries.remove(name(from), inode);
              entries.put(name(to), inode);
            });
  }

  @Override
  public void checkAccess(Path path, AccessMode... modes) throws IOException {
    require(path);
  }

  @Override
  public <A extends BasicFileAttributes> A readAttributes(
      Path path, Class<A> type, LinkOption... options) throws IOException {
    Inode inode = require(path);
    if (!type.isInstance(inode)) {
      throw new IOException("the file has no owner or permissions");
    }
    return type.cast(inode);
  }

  /** Only its room is asked for, and a full disk comes as a {@link Failure}. */
  @Override
  public FileStore getFileStore(Path path) {
    return Roomy.STORE;
  }

  private static final class Roomy {
    static final FileStore STORE =
        Scratch.unchecked(() -> Files.getFileStore(Path.of(System.getProperty("java.io.tmpdir"))));
  }

  @Override
  public String getScheme() {
    return "fake";
  }

  @Override
  public boolean isSameFile(Path one, Path other) {
    return one.equals(other);
  }

  @Override
  public boolean isHidden(Path path) {
    return false;
  }

  @Override
  public <V extends FileAttributeView> V getFileAttributeView(
      Path path, Class<V> type, LinkOption... options) {
    return null;
  }

  @Override
  public FileSystem getFileSystem(URI uri) {
    return paths;
  }

  @Override
  public FileSystem newFileSystem(URI uri, Map<String, ?> environment) {
    throw new UnsupportedOperationException();
  }

  @Override
  public Path getPath(URI uri) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void copy(Path from, Path to, CopyOption... options) {
    throw new UnsupportedOperationException();
  }

  @Override
  public Map<String, Object> readAttributes(Path path, String names, LinkOption... options) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void setAttribute(Path path, String name, Object value, LinkOption... options) {
    throw new UnsupportedOperationException();
  }
}
