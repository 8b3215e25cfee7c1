// The view of one event or development.
const reactions = ({ likes, reposts }) => [likes && counted(likes, "like"), reposts && counted(reposts, "repost")];

function quoted(post) {
  const byline = dotted([post.author && isolated(post.author), "at" in post && timeOf(post.at), ...reactions(post), post.url && outward(post.url, "original")]);
  return element("li", {}, prose("p", "", post.text), element("p", { className: "quiet" }, ...byline));
}

// A section with nothing to list is left out.
function fill(id, items) {
  byId(id).replaceChildren(...items);
  byId(id).parentElement.hidden = !items.length;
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

// A development is shown as an event is. `asked` is the id in the address, which may have led to another.
function showEvent(event, asked) {
  const whole = events.get(event.event), own = event.development ?? event.event, dialog = byId("detail");
  const link = Object.assign(prose("a", "", whole.name || whole.event), { href: `#${whole.event}` });
  const instead = asked === own ? [] : [asked in data.merged ? `${asked} was merged into this. ` : `${asked} is not in this page. This is its event.`];
  byId("part-of").replaceChildren(...instead, ...(event === whole ? [] : ["A development of ", link]));
  const figure = (value, noun) => (value ? span("", element("b", {}, number(value)), ` ${noun}${value === 1 ? "" : "s"}`) : "");
  Object.assign(byId("name"), { textContent: event.name || own, dir: directionOf(event.name ?? "") });
  byId("facts").replaceChildren(
    figure(event.posts, "post"), event.shown < event.posts ? span("", element("b", {}, number(event.shown)), " in this period") : "",
    figure(event.authors, "author"), figure(event.likes, "like"), figure(event.reposts, "repost"),
    span("", element("b", {}, event.score.toFixed(2)), " score"), event.trend ? span(`trend ${event.trend}`, event.trend) : "");
  const times = event.start !== null && `${timeOf(event.start)} to ${timeOf(event.end)}`;
  byId("when").replaceChildren(...dotted([own, times, busiest(event), event.place && isolated(event.place)]));
  fill("first", event.first && event.start !== null ? [quoted(event.first)] : []);
  fill("top", event.top.map(quoted));
  fill("samples", event.samples.map(quoted));
  for (const [kind, noun] of [["top_authors", "post"], ["top_reposted", "repost"], ["top_links", "post"]]) {
    const shown = (item) => (kind === "top_links" ? outward(item, item.replace(/^https?:\/\/(www\.)?/i, "")) : isolated(item));
    fill(kind, event[kind].map(([item, count]) => element("li", {}, shown(item), span("quiet", counted(count, noun)))));
  }
  byId("why").replaceChildren(...relations(event));
  const { posts, at } = event.measured;
  const part = posts < event.posts ? ` Measured on ${number(posts)} of its posts${at === null ? "" : `, from ${written("day", at)}`}.` : "";
  byId("why-note").textContent = `A bar shows how much of the likeness between the posts comes from that kind of term. Beside a term is the share of posts that hold it.${part}`;
  byId("curve-box").hidden = !event.curve || !hasTimeline;
  byId("curve-box").classList.toggle("marked", Boolean(event.development_count));
  byId("inside").hidden = !event.development_count;
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  showDevelopments(event, "curve", "developments");
}
