// What the page is built from. Text from posts only ever enters it as text nodes. The scripts share one element.
"use strict";
const byId = (id) => document.getElementById(id);
const hasTimeline = data.axis.points > 1;
const events = new Map(data.events.map((event) => [event.event, event]));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child));
  return made;
}
const span = (className, ...children) => element("span", { className }, ...children);
const isolated = (text) => element("bdi", { dir: directionOf(text) }, text);
const dotted = (parts) => parts.filter((part) => part).flatMap((part, at) => (at ? [" · ", part] : [part]));
const outward = (href, text) => element("a", { href, target: "_blank", rel: "noopener noreferrer" }, text);
const busiest = (event) => event.curve && (hasTimeline || !data.blocks) && `peak ${barOf(peakOf(event), event.curve.step)}`;

// A post or a name, in its own direction.
function prose(tag, className, text) {
  const [, mark, rest] = text.match(/^(RT @[\w.]+:?)?(.*)$/s);
  return element(tag, { className, dir: directionOf(text) }, mark && element("bdi", {}, mark), rest);
}

function sparkline(event, points) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const path = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
  const width = Math.ceil(points / 40), bars = new Array(Math.ceil(points / width)).fill(0);
  for (const [point, count] of event.timeline) bars[Math.floor(point / width)] += count;
  const top = Math.max(...bars);
  svg.setAttribute("viewBox", `0 0 ${bars.length} 1`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", bars.map((count, at) => (count ? `M${at} 1v-${Math.max(count / top, 0.06)}h.85V1z` : "")).join(""));
  return svg;
}
