// An event's developments, as pins on its curve and as a list. It shares one script element with report.js.
"use strict";
const FIRST_DEVELOPMENTS = 12;
const developments = new Map(data.developments.map((each) => [each.development, each]));
const byEvent = new Map();
for (const each of data.developments) (byEvent.get(each.event) ?? byEvent.set(each.event, []).get(each.event)).push(each);
const developmentsOf = (event) => (event.development ? [] : byEvent.get(event.event) ?? []);
const ordinalOf = (development) => development.development.split(".")[1];

function markOf(development) {
  const { start, step, counts } = development.curve;
  const at = development.peak ?? start + step * counts.indexOf(Math.max(...counts));
  return { at, id: development.development, label: ordinalOf(development), title: development.name };
}

function developmentRow(development, curve) {
  const keywords = development.terms.keywords.slice(0, 5).map(([term]) => term).join(", ");
  // The first sample is the headline, which the name already quotes.
  const post = development.samples[Math.ceil((development.samples.length - 1) / 2)];
  return element("li", {}, element("a", { href: `#${development.development}` },
    span("ordinal", ordinalOf(development)),
    span("about",
      element("span", { className: "name", dir: "auto" }, development.name || development.development),
      span("quiet", ...dotted([development.peak !== null && timeOf(development.peak), keywords && isolated(keywords)])),
      post && element("q", { className: "quiet", dir: "auto" }, post.text)),
    span("spark", curve?.counts.length > 1 && sparkline(development, curve.counts.length)),
    span("posts", counted(development.shown, "post"))));
}

// Draws the curve of `event`, and lists its `count` largest developments in order of time.
function showDevelopments(event, curveId, listId, count = FIRST_DEVELOPMENTS) {
  const all = developmentsOf(event), total = event.development_count ?? 0;
  const largest = [...all].sort((one, other) => other.shown - one.shown).slice(0, count), chosen = new Set(largest);
  if (!byId(`${curveId}-box`).hidden) drawCurve(curveId, event.curve, largest.filter((each) => each.curve).map(markOf));
  const which = largest.length < total ? `The ${number(largest.length)} largest of ${counted(total, "development")}` : counted(total, "development");
  const absent = all.length < total ? ` This page leaves out the ${number(total - all.length)} smallest; hmg events lists them.` : "";
  const more = () => showDevelopments(event, curveId, listId, all.length);
  byId(listId).replaceChildren(
    element("p", { className: "quiet" }, `${which}, in order of time.${absent}`),
    element("ol", { className: "developments" }, ...all.filter((each) => chosen.has(each)).map((each) => developmentRow(each, event.curve))),
    largest.length < all.length ? element("button", { onclick: more }, `Show all ${number(all.length)}`) : "");
}
