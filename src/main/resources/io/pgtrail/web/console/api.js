// The Manager's API, and who is logged in to it.

export const session = { who: null, onEnd() {} };

export const isOperator = () => session.who?.role === 'OPERATOR';

/** Throws a failure: an object with a problem and a remedy. */
export async function call(method, route, body) {
  let response;
  let answer;
  try {
    response = await fetch('/api/v1/' + route, {
      method,
      headers: { 'Content-Type': 'application/json' },
      body: body && JSON.stringify(body),
    });
    answer = await response.json();
  } catch {
    throw { problem: 'Manager does not answer.', remedy: 'Groups run without it. This page goes on when it is back.' };
  }
  if (response.status === 401 && session.who) session.onEnd();
  if (!response.ok) throw answer;
  return answer;
}

export const get = (route) => call('GET', route);
