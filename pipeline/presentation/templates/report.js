// The list of events, its timeline, and the developments that lead the page.
const PAGE_EVENTS = 50, TIMELINE_EVENTS = 12;
const ORDERS = {
  rank: () => 0,
  posts: (event) => -event.shown,
  authors: (event) => -event.authors,
  score: (event) => -event.score,
  newest: (event) => -(event.start ?? -Number.MAX_VALUE),
  oldest: (event) => event.start ?? Number.MAX_VALUE,
};
let listed = [];

function row(event) {
  const keywords = event.terms.keywords.slice(0, 5).map(([term]) => term).join(", ");
  const words = dotted([busiest(event), event.development_count && counted(event.development_count, "development"), event.place && isolated(event.place), keywords && isolated(keywords)]);
  const beside = event.shown < event.posts ? `of ${number(event.posts)} in all` : event.authors && counted(event.authors, "author");
  return element("li", {}, element("a", { href: `#${event.event}` },
    span("about", prose("span", "name", event.name || event.event), span("words quiet", ...words)),
    hasTimeline ? sparkline(event, data.axis.points) : span(""),
    span("size", span("posts", counted(event.shown, "post")), span("quiet", beside)),
    event.trend && span(`trend ${event.trend}`, event.trend)));
}

function showRows(count) {
  const list = byId("events");
  while (list.children.length > count) list.lastChild.remove();
  for (const event of listed.slice(list.children.length, count)) list.append(row(event));
  byId("more").hidden = list.children.length === listed.length;
}

function showList(count = PAGE_EVENTS) {
  const query = byId("search").value.trim(), trend = byId("trend").value, order = ORDERS[byId("sort").value];
  const found = query && matching(query);
  listed = data.events.filter((event) => (!trend || event.trend === trend) && (!found || found.has(event)));
  listed.sort((one, other) => order(one) - order(other));
  const filters = `${trend && ` that are ${trend}`}${query && `${trend && " and"} that mention “${query}”`}`;
  const partly = query && !data.search.whole ? ". This page searches a sample of the posts of large events; hmg events --search reads them all." : "";
  byId("count").textContent = !data.events.length ? data.nothing
    : filters ? `${number(listed.length)} of ${counted(data.events.length, "event")}${filters}${partly}` : counted(listed.length, "event");
  byId("events").replaceChildren();
  showRows(count);
}

function showTimeline() {
  const drawn = listed.filter((event) => event.curve).slice(0, TIMELINE_EVENTS);
  byId("overview").hidden = !hasTimeline || !drawn.length;
  if (byId("overview").hidden) return;
  const axis = byId("search").value.trim() || byId("trend").value ? axisOf(drawn) : data.axis;
  const which = drawn.length === 1 ? "event" : counted(drawn.length, "event");
  byId("timeline-note").textContent = `Posts per ${lengthOf(axis.step)} for the first ${which} of the list, each on its own scale. Select one to open it.`;
  drawTimeline(drawn, axis, (event) => { location.hash = event.event; });
}

// The timeline sits above the controls and changes height, which must not move them from under the reader.
function update() {
  const before = byId("search").getBoundingClientRect().top;
  byId("events").classList.add("filtered");
  showList();
  showTimeline();
  scrollBy(0, byId("search").getBoundingClientRect().top - before);
}

function showLead(count) {
  const event = events.get(data.lead);
  byId("lead").hidden = !event;
  if (!event) return;
  Object.assign(byId("lead-name"), { href: `#${event.event}`, textContent: event.name || event.event, dir: directionOf(event.name ?? "") });
  byId("lead-curve-box").hidden = !event.curve || !hasTimeline;
  showDevelopments(event, "lead-curve", "lead-developments", count);
}

byId("search").addEventListener("input", update);
for (const id of ["trend", "sort"]) byId(id).addEventListener("change", update);
byId("more").addEventListener("click", () => {
  const shown = byId("events").children.length;
  showRows(shown + PAGE_EVENTS);
  byId("events").children[shown].firstChild.focus();
});
for (const link of document.querySelectorAll("#scores a")) if (!events.has(link.hash.slice(1))) link.removeAttribute("href");
