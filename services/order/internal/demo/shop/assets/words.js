// What a buyer is told. The API's codes are stable; its details are for developers.

const REFUSALS = {
  sold_out: ({ problem }) => (problem.may_return
    ? "Sold out, but some may come back: unpaid orders return to the sale. Keep this page open."
    : "Sold out. Every one has been paid for."),
  not_enough_stock: () => "There are not that many left. Try fewer.",
  limit_reached: () => "You have reached the limit for each buyer in this sale.",
  too_many_lapsed: () => "Too many of your orders expired or were cancelled, so you cannot buy again in this sale.",
  not_started: () => "The sale has not started. Keep this page open: there is no need to reload it.",
  paused: () => "The sale is paused. Keep this page open: it may resume at any moment.",
  ended: () => "The sale has ended.",
  rate_limited: ({ problem, retryAfter }) => `${LIMITED[problem.level]} Try again in ${retryAfter} s.`,
  idempotency_key_reused: () => "You had just placed another order, so this one was not placed.",
  order_not_pending: () => "That order has already been paid or has expired.",
  order_not_found: () => "We cannot find that order.",
  item_not_found: () => "That item is not in this sale.",
  sale_not_found: () => "There is no such sale.",
  unauthenticated: () => "Your sign-in had run out. Please try again.",
  unavailable: () => "The shop did not answer. It is safe to try again: you will not buy or pay twice.",
};

const LIMITED = {
  ip: "Too many requests are coming from your network.",
  buyer: "You are going a little fast.",
  sale: "The shop is very busy.",
};

export const explain = (refusal) => REFUSALS[refusal.code]?.(refusal) ?? refusal.message;

export const FATES = {
  paid: "It's yours. The order is paid and will be shipped.",
  cancelled: "Your order is cancelled, and back on sale.",
  expired: "Time ran out, so your order went back on sale.",
};

export const REFUNDS = {
  order_expired: "Your payment came after the order had expired. It will be refunded.",
  order_cancelled: "Your payment came after the order was cancelled. It will be refunded.",
  already_paid: "That order was already paid. The second payment will be refunded.",
  amount_mismatch: "The payment was for another amount. It will be refunded.",
  unknown_order: "We cannot find the order that you paid for. The payment will be refunded.",
};

// obstacle is why this buyer cannot buy this item now, if we can tell without
// asking: [the button's label, the refusal that the API would give].
export function obstacle(sale, state, item, orders) {
  const lapsed = orders.filter((order) => order.status === "expired" || order.status === "cancelled");
  if (allowance(sale, orders) <= 0) return ["Limit reached", { code: "limit_reached" }];
  if (lapsed.length >= sale.max_lapsed_orders) return ["Not available", { code: "too_many_lapsed" }];
  if (state === "ended") return ["Sale ended", { code: "ended" }];
  if (state === "paused") return ["Paused", { code: "paused" }];
  if (state === "scheduled") return ["Opens soon", { code: "not_started" }];
  if (item.available === 0) return ["Sold out", { code: "sold_out", problem: { may_return: item.held > 0 } }];
  return [];
}

// allowance is how many more units the buyer may have.
export const allowance = (sale, orders) => orders
  .filter((order) => order.status === "pending" || order.status === "paid")
  .reduce((left, order) => left - order.quantity, sale.per_buyer_limit);
