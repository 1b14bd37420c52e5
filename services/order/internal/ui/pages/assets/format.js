import settings from "./settings.js";

export const count = (number) => number.toLocaleString("en");

export const dateTime = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

// decimals is ISO 4217's figure, from the server: Intl's differs for some currencies.
export const decimals = (currency) => settings.decimals[currency.toUpperCase()] ?? 2;

// money formats minor units. Intl reads a string exactly, where a division would round.
export function money(amount, currency) {
  if (!/^[a-z]{3}$/i.test(currency)) return `${amount} ${currency}`; // a stray payment may name anything
  const digits = decimals(currency);
  return new Intl.NumberFormat([], { style: "currency", currency, minimumFractionDigits: digits, maximumFractionDigits: digits })
    .format(`${amount}E-${digits}`);
}

// units sums the counters of a sale's items.
export function units(sale) {
  const sum = (counter) => sale.items.reduce((total, item) => total + item[counter], 0);
  return { stock: sum("stock"), available: sum("available"), held: sum("held"), sold: sum("sold") };
}
