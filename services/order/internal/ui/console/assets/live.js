// The live view of a sale, over all instances.
import { admin, path } from "./admin.js";
import { stockChart } from "./chart.js";
import { bar, h, show } from "./dom.js";
import { count, money, units } from "./format.js";
import { poll } from "./http.js";
import { counters } from "./sales.js";
import { card, heading, select, table } from "./widgets.js";

// The stages in the order that a purchase meets them. At a "stop" it goes no further.
const STAGES = [
  ["arrived", "pass", "Arrived"],
  ["refused_in_memory", "stop", "Refused in memory"],
  ["limited_ip", "stop", "Limited by address"],
  ["limited_buyer", "stop", "Limited by buyer"],
  ["limited_sale", "stop", "Limited by sale"],
  ["through_gate", "pass", "Through the gate"],
  ["refused_by_ledger", "stop", "Refused by MySQL"],
  ["repeated", "stop", "Repeat of a key"],
  ["committed", "pass", "Committed"],
  ["failed", "stop", "Failed (503)"],
];

const funnel = (counts) => STAGES.map(([stage, kind, label]) => [
  h(`span.${kind}`, {}, label),
  bar(counts.arrived, { [kind]: counts[stage] }),
  h("span.number", { id: stage }, count(counts[stage])),
  h("span.number.soft", {}, `${((100 * counts[stage]) / (counts.arrived || 1)).toFixed(1)}%`),
]);

const figure = (kind, label, value) => h("div.card", {}, h(`p.soft${kind}`, {}, label), h("b", {}, value));

function figures({ currency, items }) {
  const { available, held, sold } = units({ items });
  const takings = items.reduce((sum, item) => sum + BigInt(item.sold) * BigInt(item.price), 0n);
  return [
    figure(".key.available", "Available", count(available)), figure(".key.held", "Held, unpaid", count(held)),
    figure(".key.sold", "Sold", count(sold)), figure("", "Takings", money(takings, currency)),
  ];
}

const refused = (title) => (rows) => table({ [title]: (row) => h("code", {}, row.who), "#Refusals, at least": (row) => count(row.times) }, rows, "Nobody has been refused.");

export function liveTab(currentSale, signal) {
  const [trouble, totals, stages, chart, addresses, buyers, items] =
    ["div", "div.columns.figures", "div.funnel", "div.chart", "div", "div", "div"].map((name) => h(name));
  const span = select({ ariaLabel: "Period of the funnel", onchange: draw }, { funnel: "Whole sale", last_minute: "Last minute" });
  let live;

  function draw() {
    const sale = currentSale();
    show(totals, { currency: sale.currency, items: sale.items }, figures);
    show(items, sale.items, (rows) => table({
      Item: (item) => [item.name, h("p.soft", {}, item.sku)], "#Price": (item) => money(item.price, sale.currency), ...counters((item) => item),
    }, rows));
    if (!live) return;
    show(stages, live[span.value], funnel);
    show(chart, [...live.history.filter(({ at }) => Date.parse(at) < Date.parse(sale.server_time)), { at: sale.server_time, ...units(sale) }], stockChart);
    show(addresses, live.refused_addresses, refused("Address"));
    show(buyers, live.refused_buyers, refused("Buyer"));
  }
  poll(async () => {
    try {
      live = await admin("GET", path`/sales/${currentSale().id}/live`);
      trouble.hidden = true;
    } catch (error) {
      trouble.hidden = false;
      show(trouble, error.message, (text) => h("p.note.warn", { role: "alert" }, `This view has stopped. ${text}`));
    }
    draw();
  }, signal);

  return [
    trouble, totals,
    h("div.columns", {},
      card(null, h("div.compact", {}, heading(h("h2", {}, "Where the crowd is stopped"), span)), stages),
      card("Stock over time", chart),
      card("Addresses refused most", addresses),
      card("Buyers refused most", buyers)),
    card("Items", items),
  ];
}
