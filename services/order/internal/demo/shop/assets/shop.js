// The storefront: what the page knows, and what the buyer can do.
import { Buyer, readSale, readSales, sendCrowd } from "./api.js";
import { $ } from "./dom.js";
import { poll } from "./http.js";
import { chosen, draw } from "./view.js";
import { explain, FATES, REFUNDS } from "./words.js";

const page = { buyer: null, sales: [], sale: null, orders: [], ordersKnown: false, message: null, trouble: null, busy: false };
const pending = () => page.orders.find((order) => order.status === "pending");

function signIn(name) {
  sessionStorage.buyer = name;
  Object.assign(page, { buyer: new Buyer(name), orders: [], ordersKnown: false, message: null });
}

// learn takes an order as the API gave it. Answers may cross, but an order that has ended never changes.
function learn(order) {
  if (order.buyer !== page.buyer.name) return;
  const known = page.orders.find(({ id }) => id === order.id);
  if (!known) {
    page.orders.push(order);
    if (page.message?.code === "unavailable") tellFate(order); // the purchase went through after all
  } else if (known.status === "pending" && order.status !== "pending") {
    Object.assign(known, order);
    tellFate(order);
  }
}

function tellFate({ status }) {
  page.message = FATES[status] && { tone: status === "paid" ? "good" : "plain", text: FATES[status] };
}

// mention shows a message that will soon be stale.
function mention(message) {
  page.message = message;
  setTimeout(() => page.message === message && (page.message = null), 4000);
}

async function readOrders(saleID) {
  const { buyer } = page;
  (await buyer.orders(saleID)).forEach(learn);
  page.ordersKnown = buyer === page.buyer;
}

// A waiting crowd polls only the sale, which a CDN can serve. Orders are read while one may change.
async function refresh() {
  let { sale } = page;
  try {
    if (page.sales.length === 0) page.sales = featured(await readSales());
    const id = sale?.id ?? new URLSearchParams(location.search).get("sale") ?? page.sales[0]?.id;
    if (id) sale = await readSale(id);
    if (id && (!page.ordersKnown || pending())) await readOrders(id);
    page.trouble = id ? null : "Nothing is on sale yet.";
  } catch (refusal) {
    page.trouble = refusal.status >= 400 && refusal.status < 500 ? explain(refusal) : "The shop cannot be reached. Trying again…";
  }
  draw(Object.assign(page, { sale })); // only now, since a purchase's key counts the orders
}

// featured is the few sales that the page links to. Any other is at ?sale=ID.
const featured = (sales) => ["open", "scheduled", "paused", "ended"].flatMap((state) => sales.filter((sale) => sale.state === state)).slice(0, 6);

// onPress runs one action at a time. It ignores the second click of a double
// click, which may land on a button that the first one brought up.
function onPress(button, action) {
  button.onclick = async (event) => {
    event.preventDefault();
    if (page.busy || event.detail > 1 || button.ariaDisabled === "true") return;
    draw(Object.assign(page, { busy: true, message: null }));
    try {
      await action();
    } catch (refusal) {
      page.message = { tone: "warn", text: explain(refusal), code: refusal.code };
      if (["sold_out", "not_started", "paused"].includes(refusal.code)) mention(page.message);
      // These two may mean an order that this page has not seen.
      if (refusal.code === "idempotency_key_reused" || refusal.code === "unavailable") page.ordersKnown = false;
      refusal.problem?.orders?.forEach(learn);
    }
    draw(Object.assign(page, { busy: false }));
    if (!button.offsetParent) $(pending() ? "#checkout" : "#message").focus();
  };
}

onPress($("#buy"), async () => {
  const order = await page.buyer.buy(page.sale.id, chosen(), page.orders.length);
  learn(order);
  tellFate(order);
});

onPress($("#pay"), async () => {
  const order = pending();
  const { result, reason } = await page.buyer.pay(order);
  if (result === "paid") return learn({ ...order, status: "paid" });
  await readOrders(order.sale);
  page.message = { tone: "warn", text: REFUNDS[reason] };
});

onPress($("#cancel"), async () => learn(await page.buyer.cancel(pending())));

onPress($("#crowd"), async () => {
  await sendCrowd(page.sale.id);
  mention({ tone: "plain", text: "A crowd is on its way. Be quick." });
});

$("#purchase").onchange = () => draw(page);
$("#purchase").onkeydown = (event) => !(event.repeat && event.key === "Enter"); // a held key is one press
$("#account").onclick = () => $("#login").showModal();
$("#close").onclick = () => $("#login").close();
$("#login form").onsubmit = async (event) => {
  event.preventDefault();
  signIn($("#buyer").value.trim());
  await refresh();
  $("#login").close();
};

signIn(sessionStorage.buyer ?? `guest-${Math.random().toString(36).slice(2, 8)}`);
poll(refresh);
setInterval(() => draw(page), 100);
