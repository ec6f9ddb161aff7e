// What the pages need from the browser beyond Streamlit's own elements.

const NARROW = 768;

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

// Plotly cannot select a heatmap's cell, so it is worked out from where the tap fell.
function tappedCell(event) {
  const chart = event.target.closest("[class*=st-key-cells] .js-plotly-plot");
  const box = chart?.querySelector(".nsewdrag")?.getBoundingClientRect();
  if (!box) return null;
  const place = [(event.clientY - box.top) / box.height, (event.clientX - box.left) / box.width];
  return place.every((share) => share >= 0 && share < 1) ? place : null;
}

function onClick(event) {
  const cell = tappedCell(event);
  if (cell) window.cfLab.send("tapped", cell);
  if (innerWidth >= NARROW) return;
  if (event.target.closest("[data-testid=stSidebarNavLink]")) {
    document.querySelector("[data-testid=stSidebarCollapseButton] button")?.click();
  }
  const listed = "[class*=st-key-entries]:not([class*=st-key-entries-found]) button";
  if (cell || event.target.closest(`${listed}, [class*=st-key-why] [class*=st-key-entries] button`)) {
    document.querySelector("[class*=st-key-why]")?.scrollIntoView({ behavior: "smooth" });
  }
}

export default function ({ setTriggerValue }) {
  if (!window.cfLab) {
    oneHistoryEntryForEachAction();
    addEventListener("click", onClick, true);
  }
  window.cfLab = { send: setTriggerValue };
}
