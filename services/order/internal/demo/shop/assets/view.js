// Draws the page from what shop.js knows.
import { secondsUntil, stateOf } from "./clock.js";
import { $, badge, bar, h, show } from "./dom.js";
import { count, money } from "./format.js";
import { allowance, explain, obstacle } from "./words.js";

const STATES = { open: "On sale now", scheduled: "Coming up", paused: "Paused", ended: "Ended" };

const note = (message) => message && h(`p.note.${message.tone}`, {}, message.text);
const twoDigits = (number) => String(Math.floor(number)).padStart(2, "0");
const describe = (sale, order) => `${order.quantity} × ${sale.items.find((item) => item.sku === order.sku).name}`;

export function draw({ buyer, sales, sale, orders, message, trouble, busy }) {
  show($("#account"), buyer.name);
  show($("#trouble"), trouble, (text) => text && note({ tone: "warn", text }));
  show($("#sales"), sales.map(({ id, name }) => ({ id, name, current: id === sale?.id })), (links) => links.map(({ id, name, current }) =>
    h("a", { href: `?sale=${id}`, ariaCurrent: current ? "page" : null }, name)));
  $("#sale").hidden = $("#crowd").hidden = !sale;
  if (!sale) return;

  const state = stateOf(sale);
  const pending = orders.find((order) => order.status === "pending");
  drawHeading(sale, state);
  const refusal = drawPurchase(sale, state, orders, busy);
  $("#purchase").hidden = Boolean(pending);
  $("#checkout").hidden = !pending;
  if (pending) drawCheckout(sale, pending, busy);

  const standing = refusal && !pending && message?.tone !== "good" && { tone: refusal.code === "sold_out" ? "warn" : "plain", text: explain(refusal) };
  show($("#message"), [message, standing?.text !== message?.text && standing], (messages) => messages.map(note));
  show($("#orders"), orders.filter((order) => order.status !== "pending"), (ended) => ended.length > 0 && [
    h("h2", {}, "Your orders"),
    ended.toReversed().map((order) => h("div.row.spread", {},
      h("div", {}, `${describe(sale, order)} · ${money(order.amount, order.currency)}`, h("p.soft", {}, order.id)), badge(order.status))),
  ]);
}

function drawHeading(sale, state) {
  document.title = `${sale.name} · Flash Shop`;
  $("#art").style.setProperty("--hue", 240 + [...sale.id].reduce((sum, letter) => (sum * 3 + letter.charCodeAt(0)) % 170, 0));
  show($("#name"), sale.name);
  show($("#state"), state, () => badge(state, STATES[state]));
  show($("#terms"), `Limit ${sale.per_buyer_limit} for each buyer`);
  const [label, time] = { scheduled: ["Opens in", sale.starts_at], open: ["Ends in", sale.ends_at] }[state] ?? [];
  show($("#countdown"), time ? [label, secondsUntil(time)] : [], ([, left]) => time && [
    h("p.soft", {}, label),
    h("div.row", {}, Object.entries({ days: left / 86400, hours: (left / 3600) % 24, minutes: (left / 60) % 60, seconds: left % 60 })
      .slice(left < 86400 ? 1 : 0)
      .map(([unit, number]) => h("span.card", {}, h("b", {}, twoDigits(number)), h("span.soft", {}, unit)))),
  ]);
}

// chosen is what the form says to buy.
export const chosen = () => ({ sku: $("#items :checked").value, quantity: Number($("#quantity").value) });

// drawPurchase returns the refusal that a purchase is sure to meet, if any.
function drawPurchase(sale, state, orders, busy) {
  const first = sale.items.find((item) => item.available > 0) ?? sale.items[0];
  show($("#items"), sale.id, () => sale.items.map((item) => h("label.card.item", {},
    h("input", { type: "radio", name: "sku", value: item.sku, checked: item === first, hidden: sale.items.length === 1 }),
    h("span", {}, item.name), h("b", {}, money(item.price, sale.currency)))));
  const most = Math.max(1, allowance(sale, orders));
  show($("#quantity"), most, () => Array.from({ length: most }, (_, i) => h("option", {}, i + 1)));
  $("#quantity").hidden = most === 1;

  const { sku, quantity } = chosen();
  const item = sale.items.find((candidate) => candidate.sku === sku);
  show($("#stock"), item, ({ stock, available, held, sold }) => [
    bar(stock, { available, held, sold }),
    h("p.row.soft", {}, h("span.key.available", {}, `${count(available)} of ${count(stock)} left`),
      h("span.key.held", {}, `${count(held)} awaiting payment`), h("span.key.sold", {}, `${count(sold)} sold`)),
  ]);
  const [label, refusal] = obstacle(sale, state, item, orders);
  show($("#buy"), busy ? "One moment…" : label ?? `Buy now · ${money(item.price * quantity, sale.currency)}`);
  $("#buy").ariaDisabled = busy || Boolean(refusal); // unlike disabled, it keeps the keyboard's focus
  return refusal;
}

function drawCheckout(sale, order, busy) {
  const left = secondsUntil(order.expires_at);
  const whole = (Date.parse(order.expires_at) - Date.parse(order.created_at)) / 1000;
  show($("#summary"), `${describe(sale, order)}. ${left > 0 ? "Pay before the timer ends." : "Time is up. It goes back on sale at any moment."}`);
  show($("#timer"), `${left >= 3600 ? `${Math.floor(left / 3600)}:` : ""}${twoDigits((left / 60) % 60)}:${twoDigits(left % 60)}`);
  show($("#time-left"), left, () => bar(whole, { held: left }));
  show($("#pay"), `Pay ${money(order.amount, order.currency)}`);
  $("#pay").ariaDisabled = $("#cancel").ariaDisabled = busy;
}
