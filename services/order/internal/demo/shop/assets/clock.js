// The server's clock. The device's own may be minutes out, so it is never read.

let offset = -Infinity;

// observe learns from an answer. A cache may have kept it (Age), or have renewed
// its headers and kept its body (Date). Either way an answer is only ever behind
// the server, so the latest time that any has shown is the best.
export function observe(headers, serverTime) {
  const written = Date.parse(serverTime) + 1000 * Number(headers.get("Age"));
  for (const time of [written, Date.parse(headers.get("Date"))]) {
    if (time) offset = Math.max(offset, time - performance.now());
  }
}

// secondsUntil is 0 once time has come.
export const secondsUntil = (time) => Math.max(0, Math.ceil((Date.parse(time) - performance.now() - offset) / 1000));

// stateOf does not wait for the next poll to open or end a sale.
export function stateOf(sale) {
  if (sale.ends_at && secondsUntil(sale.ends_at) === 0) return "ended";
  if (sale.state === "scheduled" && secondsUntil(sale.starts_at) === 0) return "open";
  return sale.state;
}
