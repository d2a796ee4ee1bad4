"use strict";
const { models, pages, cases } = JSON.parse(document.getElementById("cases").textContent);
const [search, picker, about, lists] = ["search", "case", "about", "lists"].map((id) =>
  document.getElementById(id),
);
const MARKS = ["", "seen", "buster"];

// Titles only ever enter the page as text nodes.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function title(page) {
  const [label, href] = pages[page];
  const link = href ? { href, target: "_blank", rel: "noopener" } : {};
  return element(href ? "a" : "span", { title: label, ...link }, label);
}

function column(heading, listed, marks, query, className = "") {
  const items = listed.map((page, place) => {
    const target = query.targets.includes(page) ? " target" : "";
    const reason = query.reasons[page] ? [element("small", {}, query.reasons[page])] : [];
    const className = (MARKS[marks[place]] ?? "") + target;
    return element("li", { className }, title(page), ...reason);
  });
  const body = items.length ? element("ol", {}, ...items) : element("small", {}, "Nothing");
  return element("div", { className }, element("h3", {}, heading), body);
}

function show() {
  const query = cases[picker.value];
  if (!query) {
    about.replaceChildren("No editor or title matches.");
    lists.replaceChildren();
    return;
  }
  const targets = query.targets.slice(0, 5).flatMap((page) => [", ", title(page)]).slice(1);
  about.replaceChildren(
    element("b", {}, query.editor),
    `${query.moment && ` at ${query.moment} UTC`}, after ${query.visits.toLocaleString("en")} visits. Target: `,
    element("span", { className: "target" }, ...targets),
    query.targets.length > 5 ? " and more." : ".",
  );
  lists.replaceChildren(
    column("History, latest first", query.history, [], query, "history"),
    ...models.map((model, at) => column(model, query.lists[at], query.marks[at], query)),
  );
}

function filter() {
  const wanted = search.value.trim().toLowerCase();
  const has = (text) => text.toLowerCase().includes(wanted);
  const options = cases.flatMap((query, value) => {
    const titles = [...query.history, ...query.targets].map((page) => pages[page][0]);
    const kind = query.resurfacing ? "resurfacing" : "discovery";
    const matches = has(query.editor) || titles.some(has);
    return matches ? [element("option", { value }, `${query.editor} (${kind})`)] : [];
  });
  picker.replaceChildren(...options);
  show();
}

search.addEventListener("input", filter);
picker.addEventListener("change", show);
for (const button of document.querySelectorAll("[data-case]")) {
  button.addEventListener("click", () => {
    search.value = "";
    filter();
    picker.value = button.dataset.case;
    show();
    document.getElementById("inspector").scrollIntoView();
  });
}
filter();
