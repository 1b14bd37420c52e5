import { h } from "./dom.js";
import { count } from "./format.js";

const SIZE = 1000;
const LEAST_SPAN = 20_000;
const LAYERS = { available: (p) => p.sold + p.held + p.available, held: (p) => p.sold + p.held, sold: (p) => p.sold };

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// stockChart stacks sold, held and available units. The last point is now.
export function stockChart(history) {
  const points = history.map((point) => ({ ...point, at: Date.parse(point.at) }));
  const now = points.at(-1);
  // A long quiet before or after would squeeze the sale itself into a sliver, so it is cut off.
  const changes = points.filter((point, i) => i > 0 && Object.values(LAYERS).some((height) => height(point) !== height(points[i - 1])));
  const [first, last] = [changes[0] ?? now, changes.at(-1) ?? now];
  const to = Math.min(now.at, last.at + Math.max(LEAST_SPAN, (last.at - first.at) / 4));
  const from = Math.min(to - LEAST_SPAN, Math.max(points[0].at, first.at - (to - first.at) / 8 - 1000));
  const top = Math.max(1, ...points.map(LAYERS.available));
  const x = (at) => (SIZE * (Math.min(to, Math.max(from, at)) - from)) / (to - from);

  // Stock stands still until the second before the next point.
  function outline(height) {
    const corner = (at, point) => `${x(at)},${SIZE * (1 - height(point) / top)}`;
    const corners = points.map((point, i) => `${corner(point.at, point)} ${corner(Math.max(point.at, (points[i + 1] ?? now).at - 1000), point)}`);
    return `${x(points[0].at)},${SIZE} ${corners.join(" ")} ${SIZE},${SIZE}`;
  }
  const clock = (at, remark) => h("span", {}, new Date(at).toLocaleString([], now.at - from > 86_400_000 ? {} : { timeStyle: "medium" }), remark);
  return [
    h("div.scale.soft", {}, h("span", {}, count(top)), h("span", {}, "0")),
    svg("svg", {
      viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none", role: "img",
      "aria-label": `Stock over time. Now ${now.available} available, ${now.held} held and ${now.sold} sold.`,
    },
    ...Object.entries(LAYERS).map(([name, height]) => svg("polygon", { class: name, points: outline(height) })),
    ...[0.25, 0.5, 0.75].map((share) => svg("line", { x1: 0, x2: SIZE, y1: SIZE * share, y2: SIZE * share }))),
    h("div.row.spread.soft", {}, clock(from), clock(to, to < now.at && ", and no change since")),
  ];
}
