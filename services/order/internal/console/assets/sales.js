import { admin } from "./admin.js";
import { badge, bar, h, show } from "./dom.js";
import { count, units } from "./format.js";
import { poll } from "./http.js";
import { action, heading, table, time } from "./widgets.js";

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
  const list = h("section.card");
  poll(async () => {
    try {
      const { sales } = await admin("GET", "/sales");
      if (list.contains(document.activeElement)) return; // drawing it again would lose the keyboard's place
      sales.sort((a, b) => a.drill - b.drill || Date.parse(b.starts_at) - Date.parse(a.starts_at));
      show(list, sales.map((sale) => ({ ...sale, server_time: null })), (rows) => table(COLUMNS, rows, "There are no sales yet."));
    } catch (error) {
      show(list, error.message, (text) => h("p.note.bad", { role: "alert" }, text));
    }
  }, signal);
  return [heading(h("h1", {}, "Sales"), action("New sale", () => (location.hash = "#/sales/+"), "button.primary")), list];
}
