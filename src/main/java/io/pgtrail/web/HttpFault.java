package io.pgtrail.web;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;

/** A fault of the HTTP request itself, which carries its own status code. */
final class HttpFault extends Fault {
  private final int status;

  HttpFault(int status, Code code, String problem, String remedy) {
    super(code, problem, remedy);
    this.status = status;
  }

  static HttpFault notFound(String remedy) {
    return new HttpFault(404, Code.BAD_COMMAND, "There is no such route.", remedy);
  }

  static int statusOf(Fault fault) {
    return fault instanceof HttpFault refused
        ? refused.status
        : switch (fault.code()) {
          case GROUP_UNKNOWN -> 404;
          case NOT_ALLOWED -> 403;
          case BAD_COMMAND, BAD_PARAMETER, BAD_ADDRESS -> 400;
          case DEFECT, FILE_FAILED, OUT_OF_MEMORY -> 500;
          default -> 409;
        };
  }
}
