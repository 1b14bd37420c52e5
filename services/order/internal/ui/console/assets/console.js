// The console's frame: signing in, the servers' health, and which view an address shows.
import { admin } from "./admin.js";
import { deadLettersView, refundsView } from "./chores.js";
import { $, badge, fill, h, show } from "./dom.js";
import { poll } from "./http.js";
import { orderView } from "./orders.js";
import { saleView } from "./sale.js";
import { salesView } from "./sales.js";
import { saleForm } from "./terms.js";
import { tabs } from "./widgets.js";

// A view takes the rest of the address and a signal that aborts when it is left. It returns its elements.
const SECTIONS = {
  sales: ["Sales", ([id, tab], signal) => {
    if (id === "+") return [h("h1", {}, "New sale"), saleForm()];
    return id ? saleView(id, tab, signal) : salesView(signal);
  }],
  orders: ["Find an order", orderView],
  refunds: ["Refunds due", refundsView],
  "dead-letters": ["Dead letters", deadLettersView],
};
const SERVERS = { mysql: "MySQL", redis: "Redis", rabbitmq: "RabbitMQ" };

let leaving = new AbortController();

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  document.querySelector("dialog")?.close();

  // The demo's link carries the token after the #, which browsers send to no server.
  const [address, token] = location.hash.split("?token=");
  if (token) {
    sessionStorage.token = token;
    history.replaceState(null, "", address);
  }
  const signedIn = Boolean(sessionStorage.token);
  $("#console").hidden = !signedIn;
  $("#sign-in").hidden = signedIn;
  fill($("main"));
  if (!signedIn) return $("#token").focus();

  const [, asked, ...rest] = address.split("/");
  const section = Object.hasOwn(SECTIONS, asked) ? asked : "sales";
  fill($("#sections"), tabs("#/", SECTIONS, section));
  poll(showServers, signal);
  let view;
  try {
    view = await SECTIONS[section][1](rest.map(decodeURIComponent), signal);
  } catch (error) {
    view = [h("p.note.bad", { role: "alert" }, error.message), h("p", {}, h("button", { onclick: route }, "Try again"))];
  }
  if (!signal.aborted) fill($("main"), h("div.stack", {}, view)).focus({ preventScroll: true });
}

async function showServers() {
  const servers = await admin("GET", "/servers").catch(() => null);
  show($("#servers"), servers, () => (servers
    ? Object.entries(SERVERS).map(([key, name]) => (servers[key] ? badge("good", `${name} up`) : badge("bad", `${name} down`)))
    : badge("bad", "This instance is not answering")));
}

function signOut(error) {
  sessionStorage.removeItem("token");
  fill($("#sign-in-error"), error).hidden = !error;
  route();
}

$("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = $("#token").value.trim();
  event.target.reset();
  route();
};
$("#sign-out").onclick = () => signOut();
addEventListener("unauthenticated", () => signOut("That is not the admin token."));
addEventListener("hashchange", route);
route();
