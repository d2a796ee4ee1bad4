"use strict";
const byId = (id) => document.getElementById(id);
const { models, pages, cases, positive, words } = JSON.parse(byId("cases").textContent);
const controls = ["search", "outcome", "subset", "case"].map(byId);
const [search, outcome, subset, picker] = controls;
const MARKS = ["", "seen", "buster"];
const count = (size, noun) => `${size.toLocaleString("en")} ${noun}${size === 1 ? "" : "s"}`;

// Titles only ever enter the page as text nodes.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function title(page) {
  const [label, href] = pages[page];
  return element(href ? "a" : "span", href ? { href, target: "_blank", rel: "noopener" } : {}, label);
}

function item(query, page, mark, value) {
  const at = query.targets.indexOf(page);
  const rating = query.ratings[0]?.[1][at];
  const target = at < 0 ? "" : rating < positive ? " disliked" : " target";
  const notes = [rating !== undefined && `rated ${rating}`, query.reasons[page]].filter(Boolean);
  const small = notes.map((note) => element("small", {}, note));
  return element("li", { className: (MARKS[mark] ?? "") + target, value }, title(page), ...small);
}

function column(heading, items, cut, open) {
  const body = items.length ? element("ol", {}, ...items) : element("small", {}, "Nothing");
  const summary = element("summary", {}, heading);
  return element("details", { open }, summary, body, element("small", {}, cut || ""));
}

function ranks(query) {
  return models.map((model, at) => {
    const rank = query.ranks[at];
    const className = rank ? "hit" : "note";
    return element("li", { className }, `${model}: `, element("b", {}, rank || "missed"));
  });
}

function ratings(query) {
  const row = (tag, first, cells) =>
    element("tr", {}, element("th", {}, first), ...cells.map((cell) => element(tag, {}, cell)));
  const rows = query.targets.map((page, at) =>
    row("td", title(page), query.ratings.map(([, values]) => values[at])),
  );
  const head = element("thead", {}, row("th", "Rating", query.ratings.map(([name]) => name)));
  return element("table", {}, head, element("tbody", {}, ...rows));
}

function show() {
  history.replaceState(controls.map((control) => control.value), "");
  const query = cases[picker.value];
  for (const id of ["ranks", "ratings", "lists"]) byId(id).replaceChildren();
  if (!query) {
    byId("about").replaceChildren(`No ${words.editor} in this sample matches.`);
    return;
  }
  const targets = query.targets.slice(0, 10).flatMap((page) => [", ", title(page)]).slice(1);
  byId("about").replaceChildren(
    element("b", {}, query.editor),
    query.moment && ` at ${query.moment} UTC`,
    `, with a history of ${count(query.visits, words.visit)}. Target: `,
    element("span", { id: "targets" }, ...targets),
    query.allTargets > 10 ? ` and ${query.allTargets - 10} more.` : ".",
  );
  byId("ranks").append(...ranks(query));
  if (query.ratings.length) byId("ratings").append(ratings(query));
  const wide = matchMedia("(min-width: 40rem)").matches;
  const shown = query.history.length;
  byId("lists").append(
    column(
      query.moment ? "History, latest first" : "History",
      query.history.map((page, at) => item(query, page, 0, query.places[at])),
      shown < query.pages && `${shown} of ${count(query.pages, words.page)} are shown.`,
      true,
    ),
    ...models.map((model, at) => {
      const listed = query.lists[at];
      const items = listed.map((page, place) => item(query, page, query.marks[at][place], place + 1));
      const cut = listed.length < query.lengths[at];
      return column(model, items, cut && `The first ${listed.length} of ${query.lengths[at]}.`, wide || !at);
    }),
  );
}

// How well a query matches: lower is better, and -1 is not at all.
function match(query, wanted) {
  const labels = (listed) => listed.map((page) => pages[page][0].toLowerCase());
  const name = query.editor.toLowerCase();
  const titles = labels([...query.targets, ...query.history, ...query.lists.flat()]);
  const has = (text) => text.includes(wanted);
  return [name === wanted, titles.includes(wanted), has(name), titles.some(has)].indexOf(true);
}

function filter(chosen) {
  const wanted = search.value.trim().toLowerCase();
  const options = cases
    .map((query, value) => ({ query, value, place: match(query, wanted) }))
    .filter(({ query, place }) => {
      const outcomes = { hit: query.ranks.some(Boolean), miss: !query.ranks.some(Boolean) };
      return place >= 0 && (outcomes[outcome.value] ?? true) && (query[subset.value] ?? true);
    })
    .sort((a, b) => a.place - b.place)
    .map(({ query, value }) => {
      const kinds = ["resurfacing", "discovery"].filter((kind) => query[kind]).join(" and ");
      const label = `${query.editor} (${kinds}, ${query.ranks.some(Boolean) ? "hit" : "miss"})`;
      return element("option", { value, selected: String(value) === chosen }, label);
    });
  picker.replaceChildren(...options);
  show();
}

function restore(values) {
  [search.value, outcome.value, subset.value] = values;
  filter(values[3]);
}

for (const control of [search, outcome, subset]) control.addEventListener("input", () => filter());
picker.addEventListener("change", show);
for (const button of document.querySelectorAll("[data-case]")) {
  button.addEventListener("click", () => {
    restore(["", "", "", button.dataset.case]);
    byId("inspector").scrollIntoView();
    picker.focus({ preventScroll: true });
  });
}
// Going back restores the controls, and the lists must follow.
const resume = () => restore(history.state ?? controls.map((control) => control.value));
addEventListener("popstate", resume);
addEventListener("pageshow", resume);
resume();
