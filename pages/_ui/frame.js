// What the pages need from the browser beyond Streamlit's own elements.

const NARROW = 768;
const FINGER = 16; // Pixels by which a tap may miss a dot
const views = new Map(); // How far each map is zoomed
let lifted = {}; // Where the finger left. A click's own place is moved to suit a likely target.

// Changing the page also rewrites the link, and that must not make Back take two presses.
// Streamlit has no call that replaces an entry of the history.
function oneHistoryEntryForEachAction() {
  let acted = false;
  const push = history.pushState.bind(history);
  for (const kind of ["pointerdown", "keydown", "click", "change", "drop"]) {
    addEventListener(kind, () => (acted = true), true);
  }
  addEventListener("popstate", () => (acted = false), true);
  history.pushState = (...entry) => {
    acted ? push(...entry) : history.replaceState(...entry);
    acted = false;
  };
}

// Plotly's own selection misses heatmaps, and on a touch screen comes one tap late. So what was
// tapped is worked out from where the tap fell.
function tappedInChart(chart, { clientX: x, clientY: y }) {
  const box = chart.querySelector(".nsewdrag")?.getBoundingClientRect();
  if (!box || x > box.right || y < box.top || y > box.bottom) return null;
  if (chart.closest("[class*=st-key-cells]")) { // A tap on a row's name has a negative column.
    const at = ([from, to], share) => Math.round(from + share * (to - from));
    const { xaxis, yaxis } = chart.layout;
    const column = x < box.left ? -1 : at(xaxis.range, (x - box.left) / box.width);
    return { cell: [at(yaxis.range, (box.bottom - y) / box.height), column] };
  }
  let [ids, nearest] = [null, FINGER];
  for (const point of chart.querySelectorAll(".scatterlayer .point")) {
    const { left, top, width, height } = point.getBoundingClientRect();
    const distance = Math.hypot(left + width / 2 - x, top + height / 2 - y);
    if (point.__data__?.data && distance < nearest) [ids, nearest] = [point.__data__.data, distance];
  }
  return ids && { user: ids[0], item: ids[1] };
}

// Dragging zooms only when asked, so that a swipe over a chart still scrolls the page.
function toggleZoom(chart, button) {
  const zooming = chart.layout.dragmode === "zoom";
  button.textContent = zooming ? "Zoom" : "Drag to zoom · Reset";
  if (zooming) return Plotly.relayout(chart, { ...chart.unzoomed, dragmode: false });
  const axes = Object.entries(chart.layout).filter(([name]) => /^[xy]axis\d*$/.test(name));
  chart.unzoomed = Object.fromEntries(axes.map(([name, axis]) => [`${name}.range`, [...axis.range]]));
  return Plotly.relayout(chart, { dragmode: "zoom" });
}

// Each step is about the marked point while that is in view. Once zoomed in, dragging pans.
function zoomMap(chart, factor) {
  const names = chart.data.at(-1).meta;
  const view = { dragmode: "pan" };
  for (const way of ["x", "y"]) {
    const [[from, to], whole, marked] = [chart.layout[`${way}axis`].range, names.whole[way], names[way][0]];
    const [middle, half] = [from < marked && marked < to ? marked : (from + to) / 2, (factor * (to - from)) / 2];
    if (half > 0.49 * (whole[1] - whole[0])) view.dragmode = false;
    view[`${way}axis.range`] = view.dragmode ? [middle - half, middle + half] : [...whole];
  }
  return Plotly.relayout(chart, view);
}

// The map's last trace has every name, the weightiest first. Those that fit are shown.
function nameMap(chart) {
  const { meta: names, x: before } = chart.data.at(-1);
  const { width, height } = chart.querySelector(".nsewdrag").getBoundingClientRect();
  const [across, up] = [chart.layout.xaxis.range, chart.layout.yaxis.range];
  const pen = Object.assign(document.createElement("canvas").getContext("2d"), { font: `11px ${chart.layout.font?.family ?? "sans-serif"}` });
  const shown = [];
  names.text.forEach((text, n) => {
    const dot = (width * (names.x[n] - across[0])) / (across[1] - across[0]);
    const y = (height * (names.y[n] - up[0])) / (up[1] - up[0]);
    if (y < 0 || y > height - 18 || dot < 0 || dot > width) return;
    const half = pen.measureText(text).width / 2 + 4;
    const x = Math.min(Math.max(dot, half), width - half); // At an edge, the name moves inward.
    const gap = n < 12 ? 0 : 26; // Room for the dots to show, but the marked ones come first.
    const clear = (other) => Math.abs(other.x - x) > other.half + half + gap || Math.abs(other.y - y) > 15 + gap;
    if (shown.every(clear)) shown.push({ x, y, half, n });
  });
  const pick = (values) => [shown.map(({ n }) => values[n])];
  const x = [shown.map((name) => across[0] + (name.x / width) * (across[1] - across[0]))];
  if (String(before) === String(x)) return;
  Plotly.restyle(chart, { x, y: pick(names.y), text: pick(names.text) }, chart.data.length - 1);
}

function watchMap() {
  const chart = document.querySelector(".st-key-map .js-plotly-plot");
  if (!chart?.on || !chart.querySelector(".nsewdrag") || chart.watched) return;
  chart.watched = true;
  const whole = () => JSON.stringify(chart.data.at(-1).meta.whole);
  const drawn = () => {
    const { xaxis, yaxis, dragmode } = chart.layout;
    const isNew = !chart.data.at(-1).text; // A tap brings a new figure, which takes up the old view.
    const view = isNew && views.get(whole());
    views.set(whole(), view || { "xaxis.range": [...xaxis.range], "yaxis.range": [...yaxis.range], dragmode });
    view?.dragmode ? Plotly.update(chart, { text: [[]] }, view, chart.data.length - 1) : nameMap(chart);
  };
  chart.on("plotly_afterplot", () => setTimeout(drawn));
  drawn();
}

function onKey({ key, target, altKey, metaKey }) {
  if (!altKey && !metaKey && !target.closest("input")) document.querySelector(`[data-key=${CSS.escape(key)}]`)?.click();
}

// Black on white in either theme, and wide enough for a paper even from a phone.
function save(chart, format) {
  const lines = { gridcolor: "#e3e5e8", automargin: true };
  const layout = {
    ...structuredClone(chart.layout),
    template: { layout: { xaxis: lines, yaxis: lines } },
    font: { family: "Helvetica, Arial, sans-serif", color: "#111", size: 12 },
    paper_bgcolor: "white",
    plot_bgcolor: "white",
  };
  const size = { width: Math.max(chart.clientWidth, 700), height: chart.clientHeight };
  const scale = format === "png" ? 3 : 1;
  Plotly.downloadImage({ data: structuredClone(chart.data), layout }, { format, scale, filename: "cf-lab-chart", ...size });
}

function onClick(event) {
  const { target } = event;
  const chart = target.closest("[class*=st-key-figure]")?.querySelector(".js-plotly-plot");
  const tool = target.closest("[data-tool]")?.dataset.tool;
  if (target.closest(".st-key-slide")) {
    return onKey({ key: event.clientX < innerWidth / 4 ? "ArrowLeft" : "ArrowRight", target });
  }
  if (tool === "in" || tool === "out") return zoomMap(chart, tool === "in" ? 0.5 : 2);
  if (chart && tool) return tool === "zoom" ? toggleZoom(chart, target) : save(chart, tool);
  const listed = target.closest("[data-tap]")?.dataset.tap;
  const tap = listed ? JSON.parse(listed) : chart && tappedInChart(chart, lifted);
  if (tap) window.cfLab.send("tapped", tap);
  if (innerWidth >= NARROW) return;
  if (target.closest("[data-testid=stSidebarNavLink]")) {
    document.querySelector("[data-testid=stSidebarCollapseButton] button")?.click();
  }
  const opensGroup = tap?.cell && chart.layout.yaxis.ticktext[0].startsWith("<b>");
  if ((tap && !opensGroup && !target.closest(".cf-grid")) || target.closest("[class*=st-key-why] [class*=st-key-entries] button")) {
    document.querySelector("[class*=st-key-why]")?.scrollIntoView({ behavior: "smooth" });
  }
}

export default function ({ setTriggerValue, setStateValue }) {
  if (!window.cfLab) {
    oneHistoryEntryForEachAction();
    addEventListener("pointerup", (event) => (lifted = event), true);
    addEventListener("click", onClick, true);
    addEventListener("keydown", onKey);
    new MutationObserver(watchMap).observe(document.body, { childList: true, subtree: true });
    if (innerWidth < NARROW) setStateValue("narrow", true);
  }
  window.cfLab = { send: setTriggerValue };
}
