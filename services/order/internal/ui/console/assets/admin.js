// The admin API. The token stays in this tab, and is never a cookie that another site could use.
import { h } from "./dom.js";
import { send } from "./http.js";

// SLOW is for requests that read a whole sale.
export const SLOW = 30 * 60_000;

// path escapes the values in a template, as in path`/orders/${id}`.
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export async function request(method, url, options) {
  try {
    return await send(method, url, { ...options, token: sessionStorage.token });
  } catch (refusal) {
    if (refusal.status === 401) dispatchEvent(new Event("unauthenticated"));
    throw refusal;
  }
}

export const admin = async (method, url, options) => (await request(method, `admin/v1${url}`, options)).json();

// download saves an export. A plain link could not carry the token.
export async function download(url, name) {
  const file = await (await request("GET", `admin/v1${url}`, { within: SLOW })).blob();
  const link = h("a", { href: URL.createObjectURL(file), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// newKey makes an Idempotency-Key. crypto.randomUUID is missing on plain http.
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
