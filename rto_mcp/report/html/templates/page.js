"use strict";
// An .item is what a search finds, and a .scope is hidden when none of its items is found. An .aside is hidden by any
// search. j and k stop at each .item and .stop.
const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const MARKED_AT_ONCE = 50;
const MARKS_IN_ONE = 300;

// The theme. Storage can be forbidden, and then the choice lasts for this visit.
try {
  root.dataset.theme = localStorage.getItem("rto-theme") ?? "";
} catch {}

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  try {
    localStorage.setItem("rto-theme", root.dataset.theme);
  } catch {}
}

// In a long run, each group of steps waits as the text of a <noscript> until it is in view, linked to or found.
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&#34;": '"', "&#39;": "'" };
const nearView = new IntersectionObserver((changes) => changes.forEach((change) => change.isIntersecting && build(change.target)), { rootMargin: "2000px" });

function build(group) {
  if (!group.matches(".deferred")) return;
  nearView.unobserve(group);
  group.innerHTML = group.textContent;
  group.classList.remove("deferred");
}

const buildWhere = (test) => all(".deferred").filter(test).forEach(build);
const wordsOf = (group) => group.textContent.replace(/<[^>]*>/g, "").replace(/&[#\w]+;/g, (name) => ENTITIES[name]);

// Search.
const texts = new WeakMap();
let pattern;
const openedBySearch = new Set();
const inView = new IntersectionObserver((changes) => changes.forEach((change) => pattern && change.isIntersecting && mark(change.target)));

function ownText(item) {
  const parts = [...item.children].filter((child) => !child.matches(".subagent"));
  return parts.flatMap((part) => (part.matches("summary") ? [...part.children] : part)).map((part) => part.textContent).join(" ");
}

function filter() {
  const terms = [...byId("search").value.toLowerCase().matchAll(/"([^"]+)"?|[^\s"]+/g)].map((match) => match[1] ?? match[0]);
  const kind = byId("kind")?.value;
  const isOn = Boolean(terms.length || kind);
  const holdsAll = (element, read) => {
    if (terms.length && !texts.has(element)) texts.set(element, read(element).toLowerCase());
    return terms.every((term) => texts.get(element).includes(term));
  };
  if (isOn) buildWhere((group) => holdsAll(group, wordsOf));
  pattern = terms.length ? new RegExp(terms.map((term) => term.replace(/[^\w\s]/g, (c) => (c < "\x7f" ? `\\${c}` : c))).join("|"), "gi") : null;
  const found = all(".item").filter((item) => (!kind || item.matches(kind)) && holdsAll(item, ownText));
  const shown = new Set();
  for (let element of isOn ? found : []) for (; element && !shown.has(element); element = element.parentElement) shown.add(element);
  for (const element of all(".item, .scope")) {
    const hidden = isOn && !shown.has(element);
    if (element.hidden !== hidden) element.hidden = hidden;
  }
  unmark();
  for (const fold of openedBySearch) fold.open = false;
  openedBySearch.clear();
  for (const item of isOn ? found : []) unfoldAround(item, openedBySearch);
  if (pattern) found.forEach((item, at) => (at < MARKED_AT_ONCE ? mark(item) : inView.observe(item)));
  root.classList.toggle("searching", isOn);
  byId("found").value = isOn ? `${found.length} found` : "";
  byId("nothing").hidden = !isOn || found.length > 0;
}

// Mark the hits in an item. If its first line shows none, a line under it shows the first.
function mark(item) {
  if (item.matches(".searched")) return;
  item.classList.add("searched");
  const walker = document.createTreeWalker(item, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) if (walker.currentNode.parentElement.closest(".item, svg") === item) nodes.push(walker.currentNode);
  const summary = item.querySelector(":scope > summary");
  const first = nodes.find((node) => node.data.search(pattern) >= 0);
  if (first && summary && !summary.contains(first)) {
    const at = first.data.search(pattern);
    const snippet = summary.appendChild(document.createElement("q"));
    snippet.append((at > 30 ? "…" : "") + first.data.slice(Math.max(0, at - 30), at + 170).replace(/\s+/g, " "));
    nodes.unshift(snippet.firstChild);
  }
  let room = MARKS_IN_ONE;
  for (const node of nodes) {
    for (const match of [...node.data.matchAll(pattern)].slice(0, room).reverse()) {
      const hit = node.splitText(match.index);
      hit.splitText(match[0].length);
      const marker = Object.assign(document.createElement("mark"), { className: "hit" });
      hit.replaceWith(marker);
      marker.append(hit);
      room--;
    }
  }
}

function unmark() {
  inView.disconnect();
  for (const item of all(".searched")) {
    item.querySelector(":scope > summary > q")?.remove();
    for (const hit of all("mark.hit", item)) hit.replaceWith(...hit.childNodes);
    item.normalize();
    item.classList.remove("searched");
  }
}

function search(words, kind = "") {
  if (byId("search").value === words && (byId("kind")?.value ?? "") === kind) return;
  byId("search").value = words;
  if (byId("kind")) byId("kind").value = kind;
  filter();
}

function onToggle({ target }) {
  if (!pattern || !target.open || !target.matches(".item")) return;
  mark(target);
  const hit = target.querySelector(":scope > :not(summary, .subagent) mark.hit");
  const box = hit?.closest("pre, .lines");
  if (hit) unfoldAround(hit);
  if (box) box.scrollTop += hit.getBoundingClientRect().top - box.getBoundingClientRect().top - 60;
}

// Moving about.
function unfoldAround(element, opened) {
  for (let fold = element; (fold = fold.parentElement.closest("details")); ) {
    if (!fold.open) opened?.add(fold);
    fold.open = true;
  }
}

function focusOn(element) {
  unfoldAround(element);
  (element.querySelector(":scope > summary") ?? element).focus({ preventScroll: true });
}

// Groups of steps get their true height only once they are in view, so the place is held for a few frames.
function holdAt(element, top, frames = 3) {
  scrollBy(0, element.getBoundingClientRect().top - top);
  if (frames) requestAnimationFrame(() => holdAt(element, top, frames - 1));
}

const topOfView = () => document.querySelector("header").offsetHeight + 8;

function reveal(hash) {
  if (hash) buildWhere((group) => group.textContent.includes(` id="${hash.slice(1)}"><summary>`));
  const target = byId(hash.slice(1));
  if (!target) return;
  if (target.closest("[hidden], .searching .aside")) search("");
  if (target.matches("details")) target.open = true;
  focusOn(target);
  holdAt(target, topOfView());
  const quote = target.matches(".step") && target.querySelector(":scope > :is(pre, .change) mark");
  const box = quote && quote.closest("pre, .lines");
  if (box) box.scrollTop += quote.getBoundingClientRect().top - box.getBoundingClientRect().top - 60;
}

// Back returns to the link that was followed, as it stood on the screen, with the search that showed it.
function follow(link) {
  const top = link.getBoundingClientRect().top;
  const state = { link: all("a").indexOf(link), top, y: link.closest("header, .index") && scrollY, words: byId("search").value, kind: byId("kind")?.value };
  history.scrollRestoration = "manual";
  history.replaceState(state, "");
  history.pushState(null, "", link.getAttribute("href"));
  reveal(link.getAttribute("href"));
}

function arrive() {
  const state = history.state;
  const link = state && all("a")[state.link];
  if (!link) return reveal(location.hash);
  search(state.words, state.kind);
  focusOn(link);
  if (state.y === null) holdAt(link, state.top);
  else scrollTo(0, state.y);
  history.replaceState(null, "");
  history.scrollRestoration = "auto";
}

// Go to the nearest stop in one direction: from the one in focus if that is in view, or else from the top of the view.
function move(direction, selector) {
  if (selector === ".marked") buildWhere((group) => /<details class="[^"]* marked /.test(group.textContent));
  const isShown = (stop) => !stop.closest("[hidden], .searching .aside") && !stop.parentElement.closest("details:not([open])");
  const focused = document.activeElement.closest(".item, .stop");
  const stops = all(".item, .stop").filter((stop) => stop === focused || isShown(stop));
  const top = (stop) => stop.getBoundingClientRect().top;
  let here = focused;
  if (!here || here.getBoundingClientRect().bottom < topOfView() || top(here) > innerHeight) {
    let [low, high] = [0, stops.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (top(stops[middle]) < topOfView() - 8) low = middle + 1;
      else high = middle;
    }
    here = stops[direction > 0 ? low - 1 : low];
  }
  const every = all(".item, .stop");
  const at = every.indexOf(here);
  const ahead = direction > 0 ? every.slice(at + 1) : every.slice(0, at < 0 ? undefined : at).reverse();
  const next = ahead.find((stop) => (selector ? stop.matches(selector) && !stop.closest("[hidden]") : isShown(stop)));
  if (!next) return;
  focusOn(next);
  next.firstElementChild.scrollIntoView({ block: "nearest" });
}

function unfoldAll(button) {
  const open = button.textContent === "Unfold all";
  for (const fold of all(".work")) fold.open = open;
  button.textContent = open ? "Fold all" : "Unfold all";
}

// The index shows which request is at the top of the view.
function followRequests() {
  const entries = new Map(all(".index a").map((link) => [byId(link.hash.slice(1)), link]));
  const observer = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) entries.get(target).ariaCurrent = isIntersecting ? "true" : null;
  }, { rootMargin: "-10% 0px -89% 0px" });
  for (const request of entries.keys()) observer.observe(request);
}

// Sorting. What has no value comes last either way.
function sort(button) {
  const { list, key, first, order } = button.dataset;
  const next = order ? (order === "up" ? "down" : "up") : first;
  for (const other of all(`.sort[data-list="${list}"]`)) delete other.dataset.order;
  button.dataset.order = next;
  const compare = (a, b) => (isNaN(a) || isNaN(b) ? a.localeCompare(b, undefined, { numeric: true }) : a - b);
  const rows = [...byId(list).children].map((row) => [row.dataset[key] ?? "", row]);
  rows.sort(([a], [b]) => (a === "") - (b === "") || compare(a, b) * (next === "up" ? 1 : -1));
  byId(list).append(...rows.map(([, row]) => row));
}

const keys = {
  "/": () => byId("search").focus(),
  Escape: () => search(""),
  j: () => move(1),
  k: () => move(-1),
  n: () => move(1, ".marked"),
  p: () => move(-1, ".marked"),
  t: switchTheme,
};
const searchKeys = { Enter: () => move(1, ".item"), Escape: () => (search(""), byId("search").blur()) };

addEventListener("keydown", (event) => {
  const action = (event.target.id === "search" ? searchKeys : keys)[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (target.matches("a")) follow(target);
  else if (target.matches(".sort")) sort(target);
  else ({ theme: switchTheme, unfold: unfoldAll })[target.id](target);
});
addEventListener("input", () => (filter(), scrollTo(0, 0)));
addEventListener("toggle", onToggle, true);
addEventListener("popstate", arrive);
addEventListener("DOMContentLoaded", () => {
  for (const group of all(".deferred")) nearView.observe(group);
  followRequests();
  arrive();
});
