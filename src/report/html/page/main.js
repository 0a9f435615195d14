// Starts the page: its theme and its tabs, each of which is built when it is first opened.
import { calibrationOverview, overlay } from "calibration.js";
import { candidateTable, recommendationOverview } from "candidates.js";
import { capacityOverview } from "capacity.js";
import { dashboard } from "dashboard.js";
import { el, fill } from "dom.js";
import { figures } from "figures.js";
import { comparisonOverview, predictionOverview } from "overview.js";
import { redraw } from "plot.js";
import { timeline } from "timeline.js";

const report = JSON.parse(document.getElementById("data").textContent);

function viewsOf({ kind, runs, measured }) {
  if (kind === "calibration") return { Overview: calibrationOverview };
  if (kind === "recommendation") return { Overview: recommendationOverview, Candidates: candidateTable };
  if (kind === "capacity") return { Overview: capacityOverview };
  const hasCharts = runs.some((run) => run.phases.length > 0);
  return {
    Overview: kind === "comparison" ? comparisonOverview : predictionOverview,
    ...(hasCharts && { Charts: dashboard, Requests: timeline }),
    ...(measured && { Measured: overlay }),
    Figures: figures,
  };
}

function startTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const use = (isDark) => {
    root.dataset.theme = isDark ? "dark" : "light";
    redraw();
  };
  system.onchange = () => use(system.matches);
  document.getElementById("theme").onclick = () => use(root.dataset.theme === "light");
  use(system.matches);
}

/** The open tab is the address's fragment, so links and the back button work. */
function startTabs() {
  const tabs = Object.entries(viewsOf(report)).map(([title, view]) => {
    const hash = `#${title.toLowerCase()}`;
    const button = el("button", { type: "button", role: "tab", onclick: () => (location.hash = hash) }, title);
    return { hash, view, button, panel: el(".stack", { role: "tabpanel", "aria-label": title }) };
  });
  fill(document.getElementById("tabs"), tabs.map((tab) => tab.button));
  fill(document.querySelector("main"), tabs.map((tab) => tab.panel));
  window.onhashchange = () => {
    const open = tabs.find((tab) => tab.hash === location.hash) ?? tabs[0];
    for (const tab of tabs) {
      tab.button.setAttribute("aria-selected", tab === open);
      tab.panel.hidden = tab !== open;
    }
    if (!open.panel.hasChildNodes()) fill(open.panel, open.view(report));
    scrollTo(0, 0);
  };
  window.onhashchange();
}

document.title = `${report.subject} · servecast ${report.kind}`;
fill(document.getElementById("subject"), report.subject);
fill(document.querySelector("footer"), `${report.measured ? "Simulated, except what is marked as measured" : "Simulated, not measured"}. This page is by servecast ${report.version}, with charts by Plotly.`);
window.onresize = () => redraw();
startTheme();
startTabs();
