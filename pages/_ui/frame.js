// What the pages need from the browser beyond Streamlit's own elements.

const NARROW = 768;
const FINGER = 16; // Pixels by which a tap may miss a dot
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
  if (!box || x < box.left || x > box.right || y < box.top || y > box.bottom) return null;
  if (chart.closest("[class*=st-key-cells]")) {
    const at = ([from, to], share) => Math.round(from + share * (to - from));
    const { xaxis, yaxis } = chart.layout;
    return { cell: [at(yaxis.range, (box.bottom - y) / box.height), at(xaxis.range, (x - box.left) / box.width)] };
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
  if (chart && tool) return tool === "zoom" ? toggleZoom(chart, target) : save(chart, tool);
  const listed = target.closest("[data-tap]")?.dataset.tap;
  const tap = listed ? JSON.parse(listed) : chart && tappedInChart(chart, lifted);
  if (tap) window.cfLab.send("tapped", tap);
  if (innerWidth >= NARROW) return;
  if (target.closest("[data-testid=stSidebarNavLink]")) {
    document.querySelector("[data-testid=stSidebarCollapseButton] button")?.click();
  }
  if (tap || target.closest("[class*=st-key-why] [class*=st-key-entries] button")) {
    document.querySelector("[class*=st-key-why]")?.scrollIntoView({ behavior: "smooth" });
  }
}

export default function ({ setTriggerValue }) {
  if (!window.cfLab) {
    oneHistoryEntryForEachAction();
    addEventListener("pointerup", (event) => (lifted = event), true);
    addEventListener("click", onClick, true);
  }
  window.cfLab = { send: setTriggerValue };
}
