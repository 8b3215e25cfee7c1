// An event's developments, as pins on its curve and as a list.
const FIRST_DEVELOPMENTS = 12;
const developments = new Map(data.developments.map((each) => [each.development, each]));
const byEvent = new Map();
const peakTime = (each) => (each.curve ? peakOf(each) : Number.MAX_VALUE);
for (const each of [...data.developments].sort((one, other) => peakTime(one) - peakTime(other))) (byEvent.get(each.event) ?? byEvent.set(each.event, []).get(each.event)).push(each);
const developmentsOf = (event) => (event.development ? [] : byEvent.get(event.event) ?? []);
const ordinalOf = (development) => development.development.split(".")[1];

function markOf(development) {
  return { at: peakOf(development), id: development.development, label: ordinalOf(development), title: development.name };
}

function developmentRow(development, curve) {
  const keywords = development.terms.keywords.slice(0, 5).map(([term]) => term).join(", ");
  // The first sample is the headline, which the name already quotes.
  const post = development.samples[Math.ceil((development.samples.length - 1) / 2)];
  return element("li", {}, element("a", { href: `#${development.development}` },
    span("ordinal", ordinalOf(development)),
    span("about",
      prose("span", "name", development.name || development.development),
      span("quiet", ...dotted([busiest(development), keywords && isolated(keywords)])),
      post && prose("q", "quiet", post.text)),
    span("spark", curve?.counts.length > 1 && sparkline(development, curve.counts.length)),
    span("posts", counted(development.shown, "post"))));
}

// Draws the curve of `event`, and lists its `count` main developments in order of time.
function showDevelopments(event, curveId, listId, count = FIRST_DEVELOPMENTS) {
  const all = developmentsOf(event), total = event.development_count ?? 0;
  const main = [...all].sort((one, other) => other.core - one.core).slice(0, count), chosen = new Set(main);
  if (!byId(`${curveId}-box`).hidden) drawCurve(curveId, event.curve, main.filter((each) => each.curve).map(markOf));
  const which = main.length < total ? `The ${number(main.length)} main ones of ${counted(total, "development")}` : counted(total, "development");
  const absent = all.length < total ? ` This page leaves out the ${number(total - all.length)} least notable; hmg events lists them.` : "";
  const more = () => {
    showDevelopments(event, curveId, listId, all.length);
    byId(listId).querySelectorAll("a")[all.findIndex((each) => !chosen.has(each))].focus();
  };
  byId(listId).dataset.count = count;
  byId(listId).replaceChildren(
    element("p", { className: "quiet" }, `${which}, in order of time.${absent}`),
    element("ol", { className: "developments" }, ...all.filter((each) => chosen.has(each)).map((each) => developmentRow(each, event.curve))),
    main.length < all.length ? element("button", { onclick: more }, `Show all ${number(all.length)}`) : "");
}
