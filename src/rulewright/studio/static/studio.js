// The studio's entry point: navigation, the colour scheme, and routing.
import { cancelAllRequests, fetchResult } from "./api.js";
import { createButton, createElement } from "./dom.js";
import { displayUncaughtErrors } from "./errors.js";
import { listenForFiles } from "./files.js";
import { PAGES } from "./routes.js";

const NAVIGATION_ROUTES = Object.keys(PAGES).filter((route) => PAGES[route].navigationLabel);
const HOME_HEADING = "Learn a small rule from examples, check it, and run it fast.";
const HOME_INTRODUCTION =
  "Each part applies one small rule repeatedly at every position. All of them run on this machine.";

const main = document.querySelector("main");
let currentRoute = null;

function renderPage(heading, introduction, content) {
  main.replaceChildren(createElement("h1", {}, heading), createElement("p.introduction", {}, introduction), content);
}

function createPageCard(route) {
  return createElement(
    "a.card",
    { href: `#${route}` },
    createElement("img", { src: `${route}.svg`, alt: "" }),
    createElement("h2", {}, PAGES[route].navigationLabel),
    createElement("p", {}, PAGES[route].heading),
  );
}

async function renderRoute() {
  const [route] = location.hash.slice(1).split("/"); // The rest of the fragment belongs to the page.
  if (route === currentRoute) return;
  currentRoute = route;
  cancelAllRequests();
  scrollTo(0, 0);
  const page = Object.hasOwn(PAGES, route) ? PAGES[route] : null;
  document.title = page?.navigationLabel ? `${page.navigationLabel} · Rulewright` : "Rulewright";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${route}` ? "page" : null;
  }
  if (!page) {
    renderPage(HOME_HEADING, HOME_INTRODUCTION, createElement(".card-row", {}, NAVIGATION_ROUTES.map(createPageCard)));
    return;
  }

  // If the route changes while this page loads, the placeholder is detached and replacing it has no effect.
  const placeholder = createElement("p.note", {}, "Loading…");
  renderPage(page.heading, "", placeholder);
  const introduction = main.querySelector(".introduction");
  try {
    const [pageModule, catalogue] = await Promise.all([import(`./page-${route}.js`), fetchResult("catalogue")]);
    if (!placeholder.isConnected) return;
    introduction.textContent = pageModule.INTRODUCTION;
    placeholder.replaceWith(await pageModule.createPage(catalogue));
  } catch (error) {
    placeholder.replaceWith(createElement("p.error", { role: "alert" }, error.message));
  }
}

function toggleColourScheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  localStorage.theme = style.colorScheme;
}

function renderHeader() {
  const links = NAVIGATION_ROUTES.map((route) =>
    createElement("a", { href: `#${route}` }, PAGES[route].navigationLabel),
  );
  const themeButton = createButton("◐", toggleColourScheme);
  themeButton.ariaLabel = "Switch between light and dark";
  document.querySelector("nav").append(...links);
  document.querySelector("header").append(themeButton);
}

document.documentElement.style.colorScheme = localStorage.theme ?? "";
renderHeader();
displayUncaughtErrors();
listenForFiles();
addEventListener("hashchange", renderRoute);
renderRoute();
