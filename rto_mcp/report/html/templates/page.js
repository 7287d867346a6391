"use strict";
const root = document.documentElement;
const items = [...document.querySelectorAll(".item")];
const search = document.getElementById("search");
let texts;

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}

function filter() {
  const words = search.value.trim().toLowerCase();
  texts ??= items.map((item) => item.textContent.toLowerCase());
  items.forEach((item, at) => {
    item.hidden = !texts[at].includes(words);
    if (words && !item.hidden) unfoldAround(item);
  });
  for (const group of document.querySelectorAll(".group")) group.hidden = !group.querySelector(".item:not([hidden])");
  const shown = items.filter((item) => !item.hidden).length;
  document.getElementById("found").value = words ? `${shown} of ${items.length}` : "";
}

function clearSearch() {
  search.value = "";
  filter();
}

function unfoldAround(element) {
  for (let fold = element; (fold = fold.parentElement.closest("details")); ) fold.open = true;
}

function focusOn(element) {
  unfoldAround(element);
  (element.querySelector(":scope > summary") ?? element).focus({ preventScroll: true });
}

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  if (target.hidden) clearSearch();
  if (target.matches("details")) target.open = true;
  focusOn(target);
  target.scrollIntoView();
}

// Go to the nearest item in one direction that is shown and matches the selector.
function move(direction, selector) {
  const here = items.indexOf(document.activeElement.closest(".item"));
  const ahead = direction > 0 ? items.slice(here + 1) : items.slice(0, here < 0 ? undefined : here).reverse();
  const next = ahead.find((item) => !item.hidden && item.matches(selector));
  if (!next) return;
  focusOn(next);
  next.firstElementChild.scrollIntoView({ block: "nearest" });
}

const UNFOLDED = ":not(details:not([open]) *)";
const keys = {
  "/": () => search?.focus(),
  j: () => move(1, UNFOLDED),
  k: () => move(-1, UNFOLDED),
  n: () => move(1, ".marked"),
  p: () => move(-1, ".marked"),
  t: switchTheme,
};
const searchKeys = { Enter: () => move(1, UNFOLDED), Escape: () => (clearSearch(), search.blur()) };

addEventListener("keydown", (event) => {
  const action = (event.target === search ? searchKeys : keys)[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link) reveal(link.getAttribute("href"));
});
addEventListener("hashchange", () => reveal(location.hash));
search?.addEventListener("input", filter);
document.getElementById("theme").addEventListener("click", switchTheme);
reveal(location.hash);
