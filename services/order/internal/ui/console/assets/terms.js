// The form that creates or edits a sale. Controls are named as the API names its
// fields, so that a refusal can point at one. The API does the checking.
import { admin, path } from "./admin.js";
import { fill, h } from "./dom.js";
import { decimals } from "./format.js";
import { action, card, field, form, heading, reload, select, table, toast } from "./widgets.js";

const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const same = (...values) => Object.fromEntries(values.map((value) => [value, value.replaceAll("_", " ")]));

// A kind makes a control for a value, and reads it back: undefined if it is empty.
const input = (properties, parse, format = (value) => value) => ({
  make: (value) => h("input", { ...properties, value: value == null ? "" : format(value) }),
  read: (control) => (control.value.trim() === "" ? undefined : parse(control.value.trim())),
});
const text = (properties) => input(properties, String);
const number = (properties) => input({ type: "number", ...properties }, Number);
const duration = (properties) => input(properties, (typed) => typed.replaceAll(" ", ""));
const instant = input({ type: "datetime-local", step: 1 }, (typed) => new Date(typed).toISOString(),
  (at) => new Date(Date.parse(at) - 60_000 * new Date(at).getTimezoneOffset()).toISOString().slice(0, 19));
const choice = (options) => ({ make: (value) => select(value ? { value } : {}, options), read: (control) => control.value });
const tick = { make: (value) => h("input", { type: "checkbox", checked: Boolean(value) }), read: (control) => control.checked };

const FIXED = {
  id: ["Id", text({ required: true, placeholder: "autumn-drop" }), "a-z, 0-9, - and _. It cannot be changed."],
  currency: ["Currency", text({ required: true, placeholder: "USD" })],
};
const TERMS = {
  name: ["Name", text()],
  starts_at: ["Starts", instant, `In ${ZONE}. For a new sale, empty is now.`],
  ends_at: ["Ends", instant, "Empty is never."],
  payment_window: ["Time to pay", duration({ placeholder: "15m" }), "Such as 90s or 1h30m."],
  payment_grace: ["Grace", duration({ placeholder: "30s" }), "How long expiry waits for a late payment."],
  per_buyer_limit: ["Units for each buyer", number({ placeholder: "1" })],
  max_lapsed_orders: ["Lapsed orders allowed", number({ placeholder: "3" }), "Expired or cancelled, for each buyer."],
};
const ITEM = {
  sku: ["SKU", text({ required: true })],
  name: ["Name", text()],
  price: ["Price", text({ required: true, inputMode: "decimal" })],
  stock: ["Stock", number({ required: true })],
};
const LIMIT = {
  level: ["Level", choice({ ip: "address", buyer: "buyer", sale: "sale" })],
  route: ["Route", choice(same("buy", "orders"))],
  algorithm: ["Algorithm", choice(same("fixed_window", "sliding_log", "sliding_counter", "token_bucket", "leaky_bucket"))],
  limit: ["Limit", number({ required: true })],
  window: ["Window", duration({ required: true, placeholder: "1s" })],
  burst: ["Burst", number()],
  shadow: ["Shadow", tick],
};

const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]));

// group makes the controls of fields, by name, and a function that reads them all.
function group(fields, values = {}) {
  const controls = mapValues(fields, ([label, kind], name) => Object.assign(kind.make(values[name]), { name, ariaLabel: label }));
  return { controls, read: () => mapValues(fields, ([, kind], name) => kind.read(controls[name])) };
}

// list is a table of groups, to which rows can be added.
function list(name, fields, values, whenEmpty) {
  const rows = values.map((value) => group(fields, value));
  const element = h("div");
  const columns = Object.fromEntries(Object.entries(fields).map(([key, [label]]) =>
    [label, (row, index) => Object.assign(row.controls[key], { name: `${name}[${index}].${key}` })]));
  columns["#"] = (_, index) => action("Remove", () => draw(rows.splice(index, 1)));
  const draw = () => fill(element, table(columns, rows, whenEmpty));
  return { element: draw(), add: () => draw(rows.push(group(fields))), read: () => rows.map((row) => row.read()) };
}

// minorUnits reads a price as people write it. A comma could mean either thousands or decimals.
function minorUnits(price, currency, fieldName) {
  const digits = decimals(currency);
  const [, whole, fraction = ""] = /^(\d+)(?:\.(\d*?)0*)?$/.exec(price) ?? [];
  if (whole && fraction.length <= digits) return Number(whole + fraction.padEnd(digits, "0"));
  throw Object.assign(new Error(`Write a price in ${currency} as ${(1299).toFixed(digits)}, with no other signs.`), { problem: { field: fieldName } });
}

// saleForm edits sale or, without one, creates a sale.
export function saleForm(sale) {
  const fields = sale ? TERMS : { ...FIXED, ...TERMS };
  const terms = group(fields, sale);
  const items = list("items", ITEM, [{}], "A sale needs an item.");
  const limits = list("limits", LIMIT, sale?.limits ?? [], sale ? "This sale has no rate limits." : "With no rules here, the sale gets the default limits.");
  const read = () => ({ ...terms.read(), limits: limits.read() });
  const before = read();

  async function create() {
    const body = read();
    body.items = items.read().map((item, i) => ({ ...item, price: minorUnits(item.price, body.currency ?? "", `items[${i}].price`) }));
    if (body.limits.length === 0) delete body.limits;
    location.hash = `#/sales/${(await admin("POST", "/sales", { body })).id}`;
  }
  // Only what was changed is sent, so that another operator's edit stays.
  async function save() {
    const body = Object.entries(read()).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name]));
    await admin("PATCH", path`/sales/${sale.id}`, { body: mapValues(Object.fromEntries(body), (value) => value ?? null) });
    toast("The sale is saved.");
    reload();
  }

  return form([
    card("Terms", h("div.columns.narrow", {}, Object.entries(fields).map(([name, [label, , hint]]) => field(label, terms.controls[name], hint)))),
    !sale && card(null, heading(h("h2", {}, "Items"), action("Add an item", items.add)), items.element),
    card(null, heading(h("h2", {}, "Rate limits"), action("Add a rule", limits.add)), limits.element),
  ], [h("button.primary", {}, sale ? "Save changes" : "Create sale"), action("Reset", reload)], sale ? save : create);
}
