// The two lists that an operator works through.
import { admin, download, path, SLOW } from "./admin.js";
import { h } from "./dom.js";
import { count, money } from "./format.js";
import { action, ask, card, heading, orderLink, pagedTable, reload, select, table, time, toast } from "./widgets.js";

export async function refundsView([sale = ""]) {
  const { sales } = await admin("GET", "/sales");
  const filter = select({ ariaLabel: "Sale", value: sale, onchange: () => (location.hash = `#/refunds/${filter.value}`) },
    { "": "All sales but drills", ...Object.fromEntries(sales.map(({ id }) => [id, id])) });
  const url = path`/refunds?sale=${sale}`;
  const done = (refund) => ask("Mark as refunded?",
    h("p", {}, `This takes ${refund.payment_id} off the list. It moves no money: refund ${money(refund.amount, refund.currency)} at the payment provider first.`),
    "It is refunded", () => admin("POST", path`/refunds/${refund.payment_id}/done`).then(reload));
  return [
    heading(h("h1", {}, "Refunds due"), filter, action("Export CSV", () => download(`${url}&format=csv`, "refunds-due.csv"))),
    h("p.soft", {}, "Payments that paid no order. Refund each at the payment provider, then mark it here."),
    await pagedTable(url, "refunds", {
      Payment: (refund) => h("code", {}, refund.payment_id),
      Order: (refund) => (refund.reason === "unknown_order" ? h("code", {}, refund.order_id) : orderLink(refund.order_id)),
      Reason: (refund) => refund.reason.replaceAll("_", " "),
      Received: (refund) => time(refund.received_at),
      "#Amount": (refund) => money(refund.amount, refund.currency),
      "#": (refund) => action("Mark refunded", () => done(refund)),
    }, "No refunds are due."),
  ];
}

export async function deadLettersView() {
  const { dead_letters: letters, total } = await admin("GET", "/dead-letters");
  async function replay(ids) {
    const { replayed } = await admin("POST", "/dead-letters/replay", { body: { ids }, within: SLOW });
    toast(`Messages sent again: ${count(replayed)}.`);
    reload();
  }
  const discard = (id) => ask("Discard this message?", h("p", {}, "It is deleted for good."),
    "Discard it", () => admin("POST", "/dead-letters/discard", { body: { ids: [id] }, within: SLOW }).then(reload));
  return [
    heading(h("h1", {}, "Dead letters"), total > 0 && action(`Replay all ${count(total)}`, () => replay(), "button.primary")),
    h("p.soft", {}, "Messages that could not be read or kept failing. Mend the cause, then replay them.", total > letters.length && ` These are the first ${letters.length}.`),
    card(null, table({
      Queue: (letter) => h("code", {}, letter.queue),
      Reason: (letter) => h("details", {}, h("summary", {}, letter.reason), h("pre", {}, letter.body)),
      Parked: (letter) => letter.parked_at && time(letter.parked_at),
      "#": ({ id }) => h("div.row.tight", {}, action("Replay", () => replay([id])), action("Discard", () => discard(id))),
    }, letters, "Nothing is parked.")),
  ];
}
