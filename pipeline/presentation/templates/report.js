// The list of events, and the view of one. Text from posts only ever enters the page as text nodes.
"use strict";
const PAGE_EVENTS = 50, TIMELINE_EVENTS = 12, SPARK_POINTS = 40;
const byId = (id) => document.getElementById(id);
const fold = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const hasTimeline = data.axis.points > 1;
const events = new Map(data.events.map((event) => [event.event, event]));
const begins = (event) => event.start ?? event.curve?.start ?? 0;
const ORDERS = {
  rank: () => 0,
  posts: (event) => -event.shown,
  authors: (event) => -event.authors,
  score: (event) => -event.score,
  newest: (event) => -begins(event),
  oldest: begins,
};
let listed = [];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child));
  return made;
}
const span = (className, ...children) => element("span", { className }, ...children);
const isolated = (text) => element("bdi", {}, text);
const dotted = (parts) => parts.filter((part) => part).flatMap((part, at) => (at ? [" · ", part] : [part]));

function searchText(event) {
  const terms = [...Object.values(event.terms).flat().map(([term]) => term), event.place ?? ""];
  const inner = developmentsOf(event).map((each) => each.name);
  return (event.searchText ??= fold([event.name, ...inner, ...terms, ...event.samples.map((post) => post.text)].join(" ")));
}

function sparkline(event, points) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const path = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
  const width = Math.ceil(points / SPARK_POINTS), bars = new Array(Math.ceil(points / width)).fill(0);
  for (const [point, count] of event.timeline) bars[Math.floor(point / width)] += count;
  const top = Math.max(...bars);
  svg.setAttribute("viewBox", `0 0 ${bars.length} 1`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", bars.map((count, at) => (count ? `M${at} 1v-${Math.max(count / top, 0.06)}h.85V1z` : "")).join(""));
  return svg;
}

function row(event) {
  const keywords = event.terms.keywords.slice(0, 5).map(([term]) => term).join(", ");
  const words = dotted([event.peak !== null && timeOf(event.peak), event.development_count && counted(event.development_count, "development"), event.place && isolated(event.place), keywords && isolated(keywords)]);
  const beside = event.shown < event.posts ? `of ${number(event.posts)} in all` : event.authors && counted(event.authors, "author");
  return element("li", {}, element("a", { href: `#${event.event}` },
    span("about", element("span", { className: "name", dir: "auto" }, event.name || event.event), span("words quiet", ...words)),
    hasTimeline ? sparkline(event, data.axis.points) : span(""),
    span("size", span("posts", counted(event.shown, "post")), span("quiet", beside)),
    span(`trend ${event.trend}`, event.trend)));
}

function showMore() {
  const list = byId("events");
  list.append(...listed.slice(list.children.length, list.children.length + PAGE_EVENTS).map(row));
  byId("more").hidden = list.children.length === listed.length;
}

function showList() {
  const query = fold(byId("search").value).trim(), words = query.split(/\s+/).map((word) => word.replace(/^[#@]/, ""));
  const trend = byId("trend").value, order = ORDERS[byId("sort").value];
  const matches = (event) => !query || event.event === query || words.every((word) => searchText(event).includes(word));
  listed = data.events.filter((event) => (!trend || event.trend === trend) && matches(event));
  listed.sort((one, other) => order(one) - order(other));
  byId("count").textContent = listed.length === data.events.length
    ? (listed.length ? counted(listed.length, "event") : "No events. An event needs similar posts from more than one account.")
    : `${number(listed.length)} of ${counted(data.events.length, "event")}`;
  byId("events").replaceChildren();
  showMore();
}

function showTimeline() {
  const drawn = listed.filter((event) => event.timeline.length).slice(0, TIMELINE_EVENTS);
  byId("overview").hidden = !hasTimeline || !drawn.length;
  if (byId("overview").hidden) return;
  byId("timeline-note").textContent = `Posts per ${lengthOf(data.axis.step)} for the first ${counted(drawn.length, "event")} of the list, each on its own scale. Select one to open it.`;
  drawTimeline(drawn, (event) => { location.hash = event.event; });
}

// The timeline sits above the controls and changes height, which must not move them from under the reader.
function update() {
  const before = byId("search").getBoundingClientRect().top;
  byId("events").style.minHeight = "100vh";
  showList();
  showTimeline();
  scrollBy(0, byId("search").getBoundingClientRect().top - before);
}

function sample(post) {
  const link = post.url && element("a", { href: post.url, target: "_blank", rel: "noopener noreferrer" }, "original");
  const byline = dotted([post.author && isolated(post.author), post.at !== null && timeOf(post.at), link]);
  return element("li", {}, element("p", { dir: "auto" }, post.text), element("p", { className: "quiet" }, ...byline));
}

function relations({ terms, weights }) {
  const marked = (mark, list) => list.map(([term, share]) => [mark + term, share]);
  const shared = [[...terms.entities, ...marked("#", terms.hashtags)], terms.keywords, marked("@", terms.users)];
  const total = weights.reduce((sum, weight) => sum + weight) || 1;
  return ["Entities", "Words", "Users"].flatMap((title, at) => {
    const share = `${Math.round((100 * weights[at]) / total)}%`, bar = span("bar");
    bar.style.width = share;
    const chips = shared[at].map(([term, held]) => element("li", {}, isolated(term), " ", span("quiet", `${held}%`)));
    return [
      element("h4", { title: `Mean cosine between two posts: ${weights[at]}` }, span("", title), bar, span("", share)),
      element("ul", {}, ...(chips.length ? chips : [element("li", { className: "quiet" }, "none shared")])),
    ];
  });
}

// A development is shown as an event is. For one that the page leaves out, its event is shown.
function showEvent() {
  const id = location.hash.slice(1), whole = events.get(id.split(".")[0]), dialog = byId("detail");
  if (!whole) return dialog.close();
  const event = developments.get(id) ?? whole, own = event.development ?? event.event;
  const link = element("a", { href: `#${whole.event}`, dir: "auto" }, whole.name || whole.event);
  byId("part-of").replaceChildren(...(event !== whole ? ["A development of ", link] : id !== own ? [`${id} is not in this page. This is its event.`] : []));
  const figure = (value, noun) => span("", element("b", {}, number(value)), ` ${noun}${value === 1 ? "" : "s"}`);
  byId("name").textContent = event.name || own;
  byId("facts").replaceChildren(
    figure(event.posts, "post"), event.authors ? figure(event.authors, "author") : "",
    span("", element("b", {}, event.score.toFixed(2)), " score"), event.trend ? span(`trend ${event.trend}`, event.trend) : "");
  const times = event.start !== null && `${timeOf(event.start)} to ${timeOf(event.end)} · peak ${timeOf(event.peak)}`;
  byId("when").replaceChildren(...dotted([own, times, event.place && isolated(event.place)]));
  byId("samples").replaceChildren(...event.samples.map(sample));
  byId("why").replaceChildren(...relations(event));
  byId("why-note").textContent = `A bar is that relation's share of the similarity between the posts. Beside a term is the share of posts that hold it. Measured in block ${event.block}.`;
  byId("curve-box").hidden = !event.curve || !hasTimeline;
  byId("curve-box").classList.toggle("marked", Boolean(event.development_count));
  byId("inside").hidden = !event.development_count;
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  showDevelopments(event, "curve", "developments");
}

function showLead() {
  const event = events.get(data.lead);
  byId("lead").hidden = !event;
  if (!event) return;
  Object.assign(byId("lead-name"), { href: `#${event.event}`, textContent: event.name || event.event });
  byId("lead-curve-box").hidden = !event.curve || !hasTimeline;
  showDevelopments(event, "lead-curve", "lead-developments");
}

byId("search").addEventListener("input", update);
for (const id of ["trend", "sort"]) byId(id).addEventListener("change", update);
byId("more").addEventListener("click", showMore);
byId("close").addEventListener("click", () => byId("detail").close());
byId("detail").addEventListener("click", ({ target }) => target === byId("detail") && target.close());
// No element has the id "list", so going there leaves the page where it is.
byId("detail").addEventListener("close", ({ target }) => !target.open && events.has(location.hash.slice(1).split(".")[0]) && location.replace("#list"));
for (const link of document.querySelectorAll("#scores a")) if (!events.has(link.hash.slice(1))) link.removeAttribute("href");
addEventListener("hashchange", showEvent);
showLead();
showList();
showTimeline();
showEvent();
