import { admin } from "./admin.js";
import { badge, bar, h, show } from "./dom.js";
import { count, units } from "./format.js";
import { poll } from "./http.js";
import { action, heading, table, time } from "./widgets.js";

const MOST_SHOWN = 100;

// counters are the columns of anything that has stock.
export const counters = (of) => ({
  Stock: (row) => bar(of(row).stock, { available: of(row).available, held: of(row).held, sold: of(row).sold }),
  "#Available": (row) => count(of(row).available),
  "#Held": (row) => count(of(row).held),
  "#Sold": (row) => count(of(row).sold),
});

const COLUMNS = {
  Sale: (sale) => [h("a", { href: `#/sales/${sale.id}` }, h("b", {}, sale.name)), h("p.soft", {}, sale.id)],
  State: (sale) => [badge(sale.state), " ", sale.drill && badge("drill")],
  Starts: (sale) => time(sale.starts_at),
  ...counters(units),
};

export function salesView(signal) {
  const list = h("section.card.stack");
  const filter = h("input", { type: "search", placeholder: "Filter by name or id", ariaLabel: "Filter by name or id", oninput: draw });
  let sales = [];
  function draw() {
    const found = sales.filter(({ id, name }) => `${id} ${name}`.toLowerCase().includes(filter.value.trim().toLowerCase()));
    show(list, [found.length, found.slice(0, MOST_SHOWN).map((sale) => ({ ...sale, server_time: null }))], ([all, rows]) => [
      table(COLUMNS, rows, sales.length > 0 ? "No sales match." : "There are no sales yet."),
      all > rows.length && h("p.soft", {}, `These are the newest ${rows.length} of ${count(all)}.`),
    ]);
  }
  poll(async () => {
    try {
      ({ sales } = await admin("GET", "/sales"));
      sales.sort((a, b) => a.drill - b.drill || Date.parse(b.starts_at) - Date.parse(a.starts_at));
      if (!list.contains(document.activeElement)) draw(); // or the keyboard would lose its place
    } catch (error) {
      show(list, error.message, (text) => h("p.note.bad", { role: "alert" }, text));
    }
  }, signal);
  return [heading(h("h1", {}, "Sales"), filter, action("New sale", () => (location.hash = "#/sales/+"), "button.primary")), list];
}
