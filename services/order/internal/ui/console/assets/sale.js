// One sale: its heading, what can be done to it, and its tabs.
import { admin, newKey, path, request, SLOW } from "./admin.js";
import { badge, fill, h, show } from "./dom.js";
import { count, dateTime } from "./format.js";
import { poll } from "./http.js";
import { liveTab } from "./live.js";
import { ordersTab } from "./orders.js";
import settings from "./settings.js";
import { saleForm } from "./terms.js";
import { action, ask, card, field, heading, members, orderLink, pagedTable, select, table, tabs, time, toast } from "./widgets.js";

// A tab takes a function that gives the sale as last read, and the view's signal.
const TABS = {
  live: ["Live", liveTab],
  orders: ["Orders", (sale) => ordersTab(sale())],
  terms: ["Edit", (sale) => saleForm(sale())],
  audit: ["Audit", (sale) => auditTab(sale())],
  changes: ["Changes", (sale) => changesTab(sale())],
};

export async function saleView(id, asked, signal) {
  const url = path`/sales/${id}`;
  const tab = Object.hasOwn(TABS, asked) ? asked : "live";
  const title = h("div");
  const pause = action("", async () => draw(await admin("PATCH", url, { body: { paused: !sale.paused } })));
  let sale;
  function draw(read) {
    if (sale && Date.parse(read.server_time) < Date.parse(sale.server_time)) return; // answers may cross
    sale = read;
    const schedule = `${id} · from ${dateTime(sale.starts_at)}${sale.ends_at ? ` to ${dateTime(sale.ends_at)}` : ""}`;
    show(title, [sale.name, sale.state, schedule], () => [
      h("div.row", {}, h("h1", {}, sale.name), badge(sale.state), sale.drill && badge("drill")), h("p.soft", {}, schedule)]);
    show(pause, sale.paused ? "Resume" : "Pause");
  }
  draw(await admin("GET", url));
  poll(() => admin("GET", url).then(draw, () => {}), signal); // the servers' badges tell of an outage

  // adjust asks for a change that must happen once. Sending it again after a 503 sends the same key.
  function adjust(name, label, fields, body, done) {
    const key = newKey();
    ask(label, fields, label, async (values) => {
      draw(await admin("POST", `${url}/${name}`, { body: body(values), key }));
      toast(done);
    });
  }
  const restock = () => adjust("restock", "Restock", [
    field("Item", select({ name: "sku" }, Object.fromEntries(sale.items.map((item) => [item.sku, `${item.name} (${count(item.available)} available)`])))),
    field("Units to add", h("input", { name: "quantity", type: "number", required: true, autofocus: true }), "A negative number takes free units away."),
  ], ({ sku, quantity }) => ({ sku: sku.value, quantity: quantity.valueAsNumber }), "The stock is changed.");
  const extend = () => adjust("extend", "Extend deadlines", [
    h("p", {}, "Gives every pending order more time, as when the payment provider is down. To move the sale's end, edit it."),
    field("Extend by", h("input", { name: "by", value: "5m", required: true }), "Such as 90s or 1h30m."),
  ], ({ by }) => ({ by: by.value.replaceAll(" ", "") }), "Pending orders have more time.");
  async function sendCrowd() {
    const { purchases } = await (await request("POST", "demo/crowd", { body: { sale: id } })).json();
    toast(`A crowd is on its way, with ${count(purchases)} purchases.`);
  }

  return [
    heading(title, pause, action("Restock", restock), action("Extend", extend), settings.demo && action("Send a crowd", sendCrowd, "button.primary")),
    h("nav.tabs", { ariaLabel: "This sale" }, tabs(`#/sales/${id}/`, TABS, tab)),
    await TABS[tab][1](() => sale, signal),
  ];
}

function auditTab({ id }) {
  const result = h("div", { role: "status" });
  async function audit() {
    fill(result);
    const { ok, problems } = await admin("GET", path`/sales/${id}/audit`, { within: SLOW });
    fill(result, ok ? h("p.note.good", {}, "The audit found no problems.") : table({
      Problem: (problem) => badge("bad", problem.kind.replaceAll("_", " ")),
      Detail: (problem) => problem.detail,
      Order: (problem) => problem.order_id && orderLink(problem.order_id),
    }, problems));
  }
  async function replay() {
    const { events } = await admin("POST", path`/sales/${id}/events/replay`, { within: SLOW });
    toast(`Events sent again: ${count(events)}.`);
  }
  return [
    card(null, heading(h("h2", {}, "Audit"), action("Run the audit", audit, "button.primary")),
      h("p.soft", {}, "Recomputes stock, caps and payments from the rows, in one consistent read. The sale goes on meanwhile."), result),
    card(null, heading(h("h2", {}, "Events"), action("Replay events", replay)),
      h("p.soft", {}, "Publishes this sale's events again with the same ids, as after RabbitMQ has lost data. No order ships twice.")),
  ];
}

const changesTab = ({ id }) => pagedTable(path`/changes?sale=${id}`, "changes", {
  Time: (change) => time(change.at),
  Change: (change) => h("code", {}, change.action),
  Content: (change) => members(change.content),
}, "Nothing has been changed.");
