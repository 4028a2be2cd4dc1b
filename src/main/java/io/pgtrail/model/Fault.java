package io.pgtrail.model;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import org.jspecify.annotations.Nullable;

/** A failure that needs a person: it has a stable code, says what is wrong, and what to do next. */
public class Fault extends RuntimeException {
  private final Code code;
  private final String problem;
  private final String remedy;

  public Fault(Code code, String problem, String remedy) {
    this(code, problem, remedy, null);
  }

  public Fault(Code code, String problem, String remedy, @Nullable Throwable cause) {
    super(code.id() + " " + problem + " " + remedy, cause);
    this.code = code;
    this.problem = problem;
    this.remedy = remedy;
  }

  /** Words any failure for the operator. What has no words of its own is a defect of ours. */
  public static Fault of(Throwable failure) {
    if (failure instanceof Fault fault) {
      return fault;
    }
    if (failure instanceof UncheckedIOException unchecked) {
      return of(requireNonNull(unchecked.getCause()));
    }
    if (failure instanceof IOException io) {
      return new Fault(
          Code.FILE_FAILED,
          "A file operation failed: " + describe(io) + ".",
          "Check the path, its permissions and the free space, then try again.",
          io);
    }
    if (failure instanceof InvalidPathException path) {
      return new Fault(
          Code.FILE_FAILED,
          "A path cannot be used: " + path.getReason() + ".",
          "Choose another. For one that is not ASCII, set LANG to a locale such as C.UTF-8.",
          path);
    }
    if (failure instanceof OutOfMemoryError) {
      return new Fault(
          Code.OUT_OF_MEMORY,
          "The Java heap is full.",
          "Start again with a larger one, for example PGTRAIL_JAVA_OPTS=-Xmx4g.",
          failure);
    }
    return new Fault(
        Code.DEFECT,
        "pgtrail failed unexpectedly: " + failure + ".",
        "This is a defect: please report it, with the report file.",
        failure);
  }

  private static String describe(IOException failure) {
    if (failure instanceof NoSuchFileException) {
      return failure.getMessage() + " does not exist";
    }
    if (failure instanceof AccessDeniedException) {
      return "no permission for " + failure.getMessage();
    }
    if (failure instanceof FileAlreadyExistsException) {
      return failure.getMessage() + " is in the way";
    }
    return String.valueOf(failure.getMessage());
  }

  public Code code() {
    return code;
  }

  public String problem() {
    return problem;
  }

  public String remedy() {
    return remedy;
  }

  /** The problem, and the remedy on a line of its own. */
  public String text() {
    return problem + "\n" + remedy;
  }
}
