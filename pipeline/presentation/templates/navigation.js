// The address names the open event. The browser's history keeps the rest of the reader's place. And printing.
const CONTROLS = ["search", "trend", "sort"];
const countOf = (id) => Number(byId(id).dataset.count) || undefined;
let opened = null;
let depth = history.state?.depth ?? 0;  // How many entries of the history lie between the list and this view.
let closing = false, onScreen = null, timer;

function place() {
  return {
    depth, controls: CONTROLS.map((id) => byId(id).value), rows: byId("events").children.length,
    filtered: byId("events").classList.contains("filtered"), lead: countOf("lead-developments"), top: scrollY,
  };
}

function remember(address) {
  clearTimeout(timer);
  if (!onScreen) history.replaceState(place(), "", address);
}

function leave() {
  depth = 0;
  remember(location.href.split("#")[0]);
}

function follow() {
  const asked = location.hash.slice(1).toLowerCase(), id = Object.hasOwn(data.merged, asked) ? data.merged[asked] : asked;
  const before = opened;
  opened = developments.get(id) ?? events.get(id.split(".")[0]) ?? null;
  byId("missing").hidden = Boolean(opened) || !/^e\d/.test(asked);
  byId("missing").textContent = `There is no event ${asked} in this page.`;
  if (opened) return showEvent(opened, asked);
  byId("detail").close();
  if (!byId("missing").hidden) byId("missing").scrollIntoView({ block: "nearest" });
  // After a reload, the browser no longer knows what had the focus.
  else if (before && !document.activeElement.closest("main")) document.querySelector(`#events a[href="#${before.event}"]`)?.focus({ preventScroll: true });
}

addEventListener("popstate", ({ state }) => {
  if (closing) leave();
  closing = false;
  follow();
  depth = opened ? state?.depth ?? depth + 1 : 0;
  remember();
});
// Closing goes back to the list's own entry, so that Back then leaves the page.
byId("detail").addEventListener("close", ({ target }) => {
  if (target.open || !opened) return;
  closing = depth > 0;
  if (closing) return history.go(-depth);
  leave();
  follow();
});
byId("close").addEventListener("click", () => byId("detail").close());
byId("detail").addEventListener("click", ({ target }) => target === byId("detail") && target.close());
// Browsers limit how often a page may write to its history.
for (const type of ["input", "scroll"]) addEventListener(type, () => { clearTimeout(timer); timer = setTimeout(remember, 300); });
for (const type of ["change", "click", "beforeunload"]) addEventListener(type, () => remember());

function redraw({ rows, lead, inside }) {
  showRows(rows);
  showLead(lead);
  showTimeline();
  if (opened) showDevelopments(opened, "curve", "developments", inside);
}

// Paper gets every row of the list, and charts in its own width and colours.
function usePaper(printing) {
  if (printing === Boolean(onScreen)) return;
  const view = onScreen ?? { ...place(), inside: countOf("developments") };
  onScreen = printing ? view : null;
  document.documentElement.classList.toggle("paper", printing);
  redraw(printing ? { ...view, rows: Infinity } : view);
  if (!printing) scrollTo(0, view.top);
}
addEventListener("beforeprint", () => usePaper(true));
addEventListener("afterprint", () => usePaper(false));
matchMedia("print").addEventListener("change", ({ matches }) => usePaper(matches));

const kept = history.state?.controls ? history.state : null;
history.scrollRestoration = "manual";
kept?.controls.forEach((value, at) => { byId(CONTROLS[at]).value = value; });
if (!(byId("sort").value in ORDERS)) byId("sort").value = "rank";  // The file may have been made anew.
byId("events").classList.toggle("filtered", Boolean(kept?.filtered));
showLead(kept?.lead);
showList(Math.max(kept?.rows ?? 0, PAGE_EVENTS));
showTimeline();
if (kept) scrollTo(0, kept.top);
follow();
