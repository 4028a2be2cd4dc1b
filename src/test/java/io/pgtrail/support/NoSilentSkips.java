package io.pgtrail.support;

import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.LifecycleMethodExecutionExceptionHandler;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;
import org.opentest4j.TestAbortedException;

/**
 * Fails a test whose assumption does not hold, so that a missing program or right cannot leave a
 * run green. It prints the skips that {@link Needs} allows. The Maven profile "complete" switches
 * it on.
 */
public final class NoSilentSkips
    implements TestExecutionExceptionHandler, LifecycleMethodExecutionExceptionHandler {
  @Override
  public void handleTestExecutionException(ExtensionContext context, Throwable thrown)
      throws Throwable {
    throw outcome(context, thrown);
  }

  @Override
  public void handleBeforeAllMethodExecutionException(ExtensionContext context, Throwable thrown)
      throws Throwable {
    throw outcome(context, thrown);
  }

  @Override
  public void handleBeforeEachMethodExecutionException(ExtensionContext context, Throwable thrown)
      throws Throwable {
    throw outcome(context, thrown);
  }

  private static Throwable outcome(ExtensionContext context, Throwable thrown) {
    if (thrown instanceof Needs.Unmet) {
      System.out.println(
          "Skipped "
              + context.getRequiredTestClass().getSimpleName()
              + " "
              + context.getDisplayName()
              + ": "
              + thrown.getMessage());
    } else if (thrown instanceof TestAbortedException) {
      return new AssertionError(
          "A complete run may not skip this test. " + thrown.getMessage(), thrown);
    }
    return thrown;
  }
}
