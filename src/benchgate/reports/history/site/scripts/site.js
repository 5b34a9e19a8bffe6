// Loading, routing and search. All HTML inserted here comes from the templates, which escape it.

const BUILD = document.currentScript.dataset.build;
const ENTRIES_AT_ONCE = 100;
const STALE_DAYS = 2;

const byId = (id) => document.getElementById(id);
const main = document.querySelector("main");
const scripts = new Map();
const received = new Map();
let visit = 0;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Takes the content of a file under data/, each of which calls this. */
function receive(build, name, content) {
  if (build === BUILD) received.set(name, content);
}

function loadScript(path) {
  if (!scripts.has(path)) {
    const loading = new Promise((onload, reject) => {
      const onerror = () => {
        scripts.delete(path);
        reject(new Error(`Cannot load ${path}. The site needs its whole folder.`));
      };
      document.head.append(element("script", { src: `${path}?${BUILD}`, onload, onerror }));
    });
    scripts.set(path, loading);
  }
  return scripts.get(path);
}

async function load(name) {
  await loadScript(`data/${name}.js`);
  if (!received.has(name)) throw new Error("The site has been written again since this page opened. Reload it.");
  return received.get(name);
}

/** Keeps part of the page's state in its entry of the browser's history, so that Back restores it. */
function remember(part) {
  history.replaceState({ ...history.state, ...part }, "");
}

function drawTrends(root) {
  for (const holder of root.querySelectorAll("[data-trend]")) {
    const levels = Array.from(holder.dataset.trend, (letter) => 122 - letter.charCodeAt(0));
    const points = levels.map((level, i) => `${i},${level}`).join(" ");
    const box = `0 0 ${Math.max(1, levels.length - 1)} 25`;
    holder.innerHTML = `<svg viewBox="${box}" preserveAspectRatio="none" aria-hidden="true"><polyline points="${points}"/></svg>`;
  }
}

function entryRow(entry) {
  const muted = (text) => element("span", { className: "muted" }, text);
  const link = element("a", { href: `#case/${encodeURIComponent(entry.id)}` }, element("code", {}, entry.name));
  const trend = element("span", {});
  trend.dataset.trend = entry.trend ?? "";
  const [size, date, status, tone] = entry.step ?? [];
  const change = entry.step ? [element("b", { className: `size ${tone}` }, size), " ", muted(`${date} ${status}`)] : [];
  const failing = entry.failing.map((text) => element("span", { className: "badge failed" }, text));
  const latest = entry.latest ? [muted(entry.metric === "time" ? "" : `${entry.metric} `), entry.latest, muted(entry.since ? ` on ${entry.since}` : "")] : [];
  return element(
    "div",
    { className: entry.open || failing.length ? "entry bad" : "entry" },
    element("span", {}, link, " ", muted(entry.group)),
    trend,
    element("span", {}, ...latest, element("small", { className: "muted" }, entry.where ?? "")),
    element("span", {}, ...failing, " ", ...change),
  );
}

// Each page loads what it needs, and returns a function that shows it.

async function casesPage(query) {
  const catalogue = await load("catalogue");
  const words = query.toLowerCase().split(/\s+/);
  const matches = catalogue.filter((entry) => {
    entry.text ??= [entry.token, entry.name, entry.words, entry.where, entry.step?.[2], ...entry.failing.map((text) => `failing ${text}`)].join(" ").toLowerCase();
    return words.every((word) => entry.text.includes(word) || (word.length >= 6 && entry.id.startsWith(word)));
  });
  const entries = byId("entries");
  const showUpTo = (count) => {
    remember({ count });
    const rows = matches.slice(entries.childElementCount, count).map(entryRow);
    rows.forEach(drawTrends);
    entries.append(...rows);
    byId("more").hidden = entries.childElementCount === matches.length;
  };
  return () => {
    byId("found").textContent = `${matches.length.toLocaleString("en-US")} of ${catalogue.length.toLocaleString("en-US")} cases`;
    byId("more").onclick = () => showUpTo(entries.childElementCount + ENTRIES_AT_ONCE);
    entries.replaceChildren();
    showUpTo(history.state?.count ?? ENTRIES_AT_ONCE);
    show("cases", "Cases");
  };
}

async function casePage(id) {
  const [catalogue, origins] = await Promise.all([load("catalogue"), load("origins"), loadScript("plotly.min.js")]);
  const entry = catalogue.find((found) => found.id === id);
  if (!entry) throw new Error(`No case with the id ${id} has a series or a failure here.`);
  const { axes, cases } = await load(`cases-${entry.chunk}`);
  const { html, charts } = cases.find((found) => found.id === id);
  return async (isCurrent) => {
    const holders = showPage(html, entry.name).querySelectorAll(".chart");
    for (const [i, chart] of charts.entries()) {
      // Lets the browser show one chart before the next is drawn.
      await new Promise((resolve) => setTimeout(resolve));
      if (isCurrent()) await drawChart(holders[i], `zoom${i}`, chart, unpack(axes[chart.axis], Int32Array).map((n) => origins[n]));
    }
  };
}

async function runPage(id) {
  const chunks = await load("runs");
  const chunk = chunks.findIndex((ids) => ids.includes(id));
  if (chunk < 0) throw new Error(`There is no run ${id} here.`);
  const pages = await load(`runs-${chunk}`);
  return () => showPage(pages[chunks[chunk].indexOf(id)], `Run ${id}`);
}

function show(view, title) {
  document.title = `${title} · benchgate`;
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== `${view}-view`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
}

function showPage(html, title) {
  const page = byId("page-view");
  for (const chart of page.querySelectorAll(".js-plotly-plot")) Plotly.purge(chart);
  page.innerHTML = html;
  show("page", title);
  scrollTo(0, 0);
  return page;
}

async function route() {
  // Show the page only if no other was asked for while it loaded.
  const own = ++visit;
  const isCurrent = () => own === visit;
  const [, view, encoded] = location.hash.match(/^#?([^/]*)\/?(.*)$/s);
  try {
    // A percent sign that begins no escape stands for itself, as in a typed `#cases/100%`.
    const argument = new URLSearchParams(`a=${encoded.replaceAll("+", "%2B").replaceAll("&", "%26")}`).get("a");
    const query = view === "cases" ? argument : "";
    if (byId("search").value !== query) byId("search").value = query;
    const page = new Map([["cases", casesPage], ["case", casePage], ["run", runPage]]).get(view);
    main.ariaBusy = "true";
    const display = page ? await page(argument) : () => (view === "runs" ? show("runs", "Runs") : show("overview", byId("outcome").firstChild.textContent));
    if (!isCurrent()) return;
    main.ariaBusy = null;
    await display(isCurrent);
    if (isCurrent() && history.state?.scroll) scrollTo(0, history.state.scroll);
  } catch (error) {
    if (!isCurrent()) return;
    main.ariaBusy = null;
    showPage("", "Not found").append(element("p", { className: "outcome bad", role: "alert" }, error.message));
  }
}

byId("search").addEventListener("input", ({ target }) => {
  // Keep one entry in the browser's history for a search, and not one for each key.
  const method = location.hash.startsWith("#cases") ? "replaceState" : "pushState";
  history[method](null, "", `#cases/${encodeURIComponent(target.value)}`);
  route();
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && document.activeElement !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
});
addEventListener("click", ({ target }) => target.closest("a") && remember({ scroll: scrollY }));
addEventListener("focusin", ({ target }) => target.matches(".copy") && getSelection().selectAllChildren(target));
addEventListener("hashchange", route);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", route);

// Show the newest run's age once it is old, or a stopped nightly run would look fine.
if (byId("age")) {
  const days = Math.floor((Date.now() - Date.parse(byId("age").dataset.time)) / 86400000);
  if (days >= STALE_DAYS) byId("age").textContent = `, ${days} days ago`;
}
// The site is written by the nightly run, so only the browser can tell that it has stopped since.
for (const badge of document.querySelectorAll("[data-due]")) {
  badge.hidden = Date.now() < Date.parse(badge.dataset.due);
  if (!badge.hidden && byId("outcome").classList.replace("good", "unsure")) byId("outcome").firstChild.textContent = "A nightly run has stopped";
}
drawTrends(document);
route();
