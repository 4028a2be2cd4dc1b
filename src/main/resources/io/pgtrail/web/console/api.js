// The Manager's API, and who is logged in to it.

const READ_TIMEOUT_MILLIS = 8000;

export const session = { who: null, onEnd() {} };

export const isOperator = () => session.who?.role === 'OPERATOR';

/** What has gone wrong and what to do, as the API says it. */
export class Failure extends Error {
  constructor({ problem, remedy }, status) {
    super(problem);
    this.remedy = remedy;
    this.status = status;
  }
}

export async function call(method, route, body, signal) {
  let response;
  let answer;
  try {
    response = await fetch(`/api/v1/${route}`, {
      method,
      headers: { 'Content-Type': 'application/json' },
      body: body && JSON.stringify(body),
      signal,
    });
    answer = await response.json();
  } catch {
    throw new Failure({
      problem: 'Manager does not answer.',
      remedy: 'Groups run without it. Try again when it is back.',
    });
  }
  if (response.status === 401 && session.who) session.onEnd();
  if (!response.ok) throw new Failure(answer, response.status);
  return answer;
}

/** A Manager that hangs must show as one that is away, so a read has a time limit. */
export const get = (route) => call('GET', route, undefined, AbortSignal.timeout(READ_TIMEOUT_MILLIS));
