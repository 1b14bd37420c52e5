// The parts that the views are made of.
import { admin } from "./admin.js";
import { $, fill, h } from "./dom.js";
import { dateTime } from "./format.js";

export const card = (title, ...children) => h("section.card.stack", {}, title && h("h2", {}, title), children);
export const heading = (title, ...actions) => h("div.row.spread", {}, title, h("div.row.tight", {}, actions));
export const time = (at) => h("time", { dateTime: at }, dateTime(at));
export const field = (label, control, hint) => h("label.field", {}, label, control, hint && h("span.soft", {}, hint));
export const orderLink = (id) => h("a", { href: `#/orders/${encodeURIComponent(id)}` }, h("code", {}, id));

// members shows an object a member to a line.
export const members = (object) => h("pre", {}, Object.entries(object).map(([name, value]) => `${name}: ${JSON.stringify(value)}\n`));

// select takes labels by value.
export const select = (properties, options) =>
  Object.assign(h("select", {}, Object.entries(options).map(([value, label]) => h("option", { value }, label))), properties);

export const tabs = (base, views, current) => Object.entries(views).map(([name, [label]]) =>
  h("a", { href: base + name, ariaCurrent: name === current ? "page" : null }, label));

// reload draws the current view afresh.
export const reload = () => dispatchEvent(new Event("hashchange"));

export function toast(text) {
  const message = h("p", {}, text);
  fill($("#toast"), message);
  setTimeout(() => message.remove(), 6000);
}

// exclusive makes a handler that ignores presses while it works, and the second click of a double click.
function exclusive(work, failed) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    if (busy || event.detail > 1) return;
    const button = event.submitter ?? event.target;
    button.ariaDisabled = busy = true;
    try {
      await work(event);
    } catch (error) {
      failed(error);
    }
    button.ariaDisabled = busy = false;
  };
}

export const action = (label, work, kind = "button") =>
  h(kind, { type: "button", onclick: exclusive(work, (error) => toast(error.message)) }, label);

// form shows what went wrong above its buttons, and marks the field that the API names.
export function form(children, buttons, submit) {
  const problem = h("p.note.bad", { role: "alert", hidden: true });
  const element = h("form.stack", {}, children, problem, h("div.row.tight", {}, buttons));
  element.onsubmit = exclusive(() => {
    problem.hidden = true;
    for (const control of element.elements) control.ariaInvalid = null;
    return submit(element.elements);
  }, (error) => {
    fill(problem, error.message).hidden = false;
    const control = element.elements.namedItem(error.problem?.field);
    if (control) Object.assign(control, { ariaInvalid: true }).focus();
  });
  return element;
}

// ask opens a dialog, which stays open until submit succeeds.
export function ask(title, children, label, submit) {
  const dialog = h("dialog.card", { ariaLabel: title, onclose: () => dialog.remove() }, form(
    [h("h2", {}, title), children],
    [action("Close", () => dialog.close()), h("button.primary", {}, label)],
    async (fields) => {
      await submit(fields);
      dialog.close();
    }));
  document.body.append(dialog);
  dialog.showModal();
}

// table takes a function for each column, by its title. A title that starts with # is of numbers.
export function table(columns, rows, whenEmpty) {
  if (rows.length === 0) return h("p.empty", {}, whenEmpty);
  const line = (tag, content) => h("tr", {}, Object.entries(columns).map(([name, column]) => {
    const title = name.replace("#", "");
    const cell = h(name === title ? tag : `${tag}.number`, {}, h("div", {}, content(title, column)));
    cell.dataset.title = title;
    return cell;
  }));
  return h("div.scroll", {}, h(Object.keys(columns).length > 2 ? "table.wide" : "table", {},
    h("thead", {}, line("th", (title) => title)),
    h("tbody", {}, rows.map((row, index) => line("td", (_, column) => column(row, index))))));
}

// pagedTable shows the list that url answers with under name, a page at a time.
export async function pagedTable(url, name, columns, whenEmpty) {
  const element = h("section.card.stack");
  const rows = [];
  async function more(cursor) {
    const page = await admin("GET", `${url}&cursor=${cursor}`);
    rows.push(...page[name]);
    fill(element, table(columns, rows, whenEmpty), page.next_cursor && action("Show more", () => more(page.next_cursor)));
  }
  await more("");
  return element;
}
