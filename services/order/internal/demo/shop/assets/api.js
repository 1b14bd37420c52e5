// All that a front end needs of seckill. Paths under /demo are the stand-ins for
// a shop's own login and payment provider.
import { observe } from "./clock.js";
import { send, sleep } from "./http.js";

const TRIES = 4;

async function call(method, path, options) {
  const response = await send(method, path, options);
  const answer = await response.json();
  observe(response.headers, answer.server_time);
  return answer;
}

const salePath = (id) => `/v1/sales/${encodeURIComponent(id)}`;

export const readSales = async () => (await call("GET", "/v1/sales")).sales;
export const readSale = (id) => call("GET", salePath(id));
export const sendCrowd = (sale) => call("POST", "/demo/crowd", { body: { sale } });

export class Buyer {
  constructor(name) {
    this.name = name;
  }

  orders = async (sale) => (await this.call("GET", `${salePath(sale)}/orders`)).orders;
  pay = (order) => this.insist("/demo/pay", { body: { order_id: order.id } });
  cancel = (order) => this.insist(`/v1/orders/${order.id}/cancel`);

  // The key says "my nth order in this sale". A double click, a retry, a reload or
  // a second tab that has not seen that order sends the same key, and so gets the
  // same order, with nothing to store.
  buy = (sale, purchase, ordersSeen) => this.insist(`${salePath(sale)}/orders`, { body: purchase, key: `order-${ordersSeen + 1}` });

  // insist repeats a request whose outcome is unknown. All three above are safe to repeat.
  async insist(path, options) {
    for (let tries = 1; ; tries++) {
      try {
        return await this.call("POST", path, options);
      } catch (refusal) {
        if (refusal.code !== "unavailable" || tries === TRIES) throw refusal;
        await sleep(1000 * refusal.retryAfter * (1 + Math.random()));
      }
    }
  }

  async call(method, path, options) {
    this.token ??= (await call("POST", "/demo/login", { body: { buyer: this.name } })).token;
    try {
      return await call(method, path, { ...options, token: this.token });
    } catch (refusal) {
      if (refusal.code === "unauthenticated") this.token = null; // the next call signs in again
      throw refusal;
    }
  }
}
