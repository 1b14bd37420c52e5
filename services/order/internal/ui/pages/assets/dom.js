export const $ = (selector) => document.querySelector(selector);

// h makes an element. Strings among its children become text, never markup.
// A name may carry classes, as in "p.note.bad".
export function h(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(Object.assign(element, properties), children);
}

// fill replaces an element's children. It leaves out null, undefined and false.
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

const shown = new WeakMap();

// show fills an element only when data has changed, so that polling disturbs
// neither the keyboard's focus nor a screen reader.
export function show(element, data, render = (text) => text) {
  const signature = JSON.stringify(data);
  if (shown.get(element) !== signature) fill(element, render(data));
  shown.set(element, signature);
}

export const badge = (state, text = state) => h(`span.badge.${state}`, {}, text);

// bar is a track with a segment for each of parts, which are numbers by class name.
export function bar(whole, parts) {
  return h("div.bar", {}, Object.entries(parts).map(([kind, part]) => {
    const segment = h(`span.${kind}`, { hidden: part === 0 });
    segment.style.width = `${(100 * part) / (whole || 1)}%`;
    return segment;
  }));
}
