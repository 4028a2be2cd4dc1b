package io.pgtrail.simulation;

import java.io.File;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.FileStore;
import java.nio.file.FileSystem;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.nio.file.WatchService;
import java.nio.file.attribute.UserPrincipalLookupService;
import java.nio.file.spi.FileSystemProvider;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/** A file system that is nothing but names, all of which lead to one provider. */
final class FakePaths extends FileSystem {
  private final FileSystemProvider provider;

  FakePaths(FileSystemProvider provider) {
    this.provider = provider;
  }

  /** The platform's own paths do the arithmetic. */
  private record Name(FakePaths system, Path plain) implements InvocationHandler {
    @Override
    public Object invoke(Object self, Method method, Object[] arguments) throws Throwable {
      try {
        return switch (method.getName()) {
          case "getFileSystem" -> system;
          case "toRealPath" -> self;
          case "toAbsolutePath" -> system.wrap(Path.of("/").resolve(plain));
          case "toFile" -> new File("/dev/null");
          case "equals" ->
              arguments[0] instanceof Path other
                  && other.getFileSystem().equals(system)
                  && plain(other).equals(plain);
          default -> {
            Object result =
                method.invoke(
                    plain,
                    arguments == null
                        ? null
                        : Arrays.stream(arguments)
                            .map(each -> each instanceof Path path ? plain(path) : each)
                            .toArray());
            yield result instanceof Path path ? system.wrap(path) : result;
          }
        };
      } catch (InvocationTargetException e) {
        throw e.getCause();
      }
    }

    static Path plain(Path path) {
      return FakePaths.plain(path);
    }
  }

  static Path plain(Path path) {
    return java.lang.reflect.Proxy.isProxyClass(path.getClass())
        ? ((Name) java.lang.reflect.Proxy.getInvocationHandler(path)).plain()
        : path;
  }

  private Path wrap(Path plain) {
    return (Path)
        java.lang.reflect.Proxy.newProxyInstance(
            getClass().getClassLoader(), new Class<?>[] {Path.class}, new Name(this, plain));
  }

  @Override
  public Path getPath(String first, String... more) {
    return wrap(Path.of(first, more));
  }

  @Override
  public FileSystemProvider provider() {
    return provider;
  }

  @Override
  public void close() {}

  @Override
  public boolean isOpen() {
    return true;
  }

  @Override
  public boolean isReadOnly() {
    return false;
  }

  @Override
  public String getSeparator() {
    return "/";
  }

  @Override
  public Iterable<Path> getRootDirectories() {
    return List.of(getPath("/"));
  }

  @Override
  public Iterable<FileStore> getFileStores() {
    return List.of();
  }

  @Override
  public Set<String> supportedFileAttributeViews() {
    return Set.of("basic");
  }

  @Override
  public PathMatcher getPathMatcher(String pattern) {
    throw new UnsupportedOperationException();
  }

  @Override
  public UserPrincipalLookupService getUserPrincipalLookupService() {
    throw new UnsupportedOperationException();
  }

  @Override
  public WatchService newWatchService() {
    throw new UnsupportedOperationException();
  }
}
