import { admin, download, path } from "./admin.js";
import { badge, fill, h } from "./dom.js";
import { money } from "./format.js";
import { action, ask, card, form, heading, members, orderLink, pagedTable, reload, select, time } from "./widgets.js";

const COLUMNS = {
  Order: (order) => orderLink(order.id),
  Buyer: (order) => order.buyer,
  Item: (order) => `${order.quantity} × ${order.sku}`,
  Status: (order) => badge(order.status),
  Placed: (order) => time(order.created_at),
  "#Amount": (order) => money(order.amount, order.currency),
};

export async function ordersTab({ id }) {
  const buyer = h("input", { name: "buyer", type: "search", placeholder: "Buyer's id", ariaLabel: "Buyer's id" });
  const status = select({ ariaLabel: "Status", onchange: () => status.form.requestSubmit() },
    { "": "Any status", pending: "Pending", paid: "Paid", cancelled: "Cancelled", expired: "Expired" });
  const url = () => path`/sales/${id}/orders?status=${status.value}&buyer=${buyer.value}`;
  const list = h("div");
  const search = async () => fill(list, await pagedTable(url(), "orders", COLUMNS, "No orders match."));
  await search();
  return [form([], [buyer, status, h("button", {}, "Search"), action("Export CSV", () => download(`${url()}&format=csv`, `${id}-orders.csv`))], search), list];
}

export async function orderView([id = ""]) {
  const wanted = h("input", { name: "id", value: id, required: true, placeholder: "Order id", ariaLabel: "Order id" });
  const find = () => {
    history.pushState(null, "", path`#/orders/${wanted.value.trim()}`);
    reload();
  };
  return [
    h("h1", {}, "Find an order"),
    form([], [wanted, h("button.primary", {}, "Find")], find),
    id ? await admin("GET", path`/orders/${id}`).then(details, (error) => h("p.note.bad", { role: "alert" }, error.message))
      : h("p.soft", {}, "To find a buyer's orders, open the sale and search its Orders tab."),
  ];
}

function details(order) {
  const cancel = () => ask("Cancel this order?", h("p", {}, "Its units go back on sale. A payment that comes later will be listed as a refund due."),
    "Cancel the order", () => admin("POST", path`/orders/${order.id}/cancel`).then(reload));
  const facts = [
    ["Sale", h("a", { href: `#/sales/${order.sale}` }, order.sale)],
    ...["Buyer", "Item", "#Amount", "Placed"].map((title) => [title.replace("#", ""), COLUMNS[title](order)]),
    ["Deadline", time(order.expires_at)],
    ["Paid", order.paid_at && time(order.paid_at)],
    ["Payment", order.payment_id],
    ["Metadata", order.metadata && members(order.metadata)],
  ];
  return card(null,
    heading(h("div.row", {}, h("h2", {}, order.id), badge(order.status)), order.status === "pending" && action("Cancel order", cancel)),
    h("dl", {}, facts.filter(([, value]) => value).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)])));
}
