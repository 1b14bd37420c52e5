// Refusal is any answer but a success. With no answer at all, its status is 0.
export class Refusal extends Error {
  constructor(response, problem) {
    super(problem.detail ?? "The service cannot be reached.");
    this.status = response?.status ?? 0;
    this.code = problem.code ?? "unavailable";
    this.problem = problem;
    this.retryAfter = Number(response?.headers.get("Retry-After")) || 1;
  }
}

// send makes one request, and throws a Refusal unless it succeeds.
export async function send(method, url, { token, body, key, within = 10_000 } = {}) {
  const headers = {};
  if (token) headers.Authorization = `Bearer ${token}`;
  if (body) headers["Content-Type"] = "application/json";
  if (key) headers["Idempotency-Key"] = key;
  const response = await fetch(url, { method, headers, body: body && JSON.stringify(body), signal: AbortSignal.timeout(within) })
    .catch(() => null);
  if (!response?.ok) throw new Refusal(response, (await response?.json().catch(() => null)) ?? {});
  return response;
}

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

// poll runs step about once a second while the page is in view, until signal
// aborts. The jitter keeps a crowd's browsers from falling into step.
export async function poll(step, signal) {
  for (let first = true; !signal?.aborted; first = false) {
    if (first || !document.hidden) await step();
    await sleep(800 + 400 * Math.random());
  }
}
