// The frame around every page: who is signed in, and which page the address names.

import { address, currentAddress } from "./address.js";
import { whenKeyIsRefused } from "./api.js";
import { deliveriesPage } from "./pages/deliveries.js";
import { deliveryPage } from "./pages/delivery.js";
import { differencesPage } from "./pages/differences.js";
import { jobPage, jobsPage } from "./pages/jobs.js";
import { lossesPage } from "./pages/losses.js";
import { overviewPage } from "./pages/overview.js";
import { signInPage } from "./pages/sign-in.js";
import { messagePage, messagesPage, sourcesPage } from "./pages/sources.js";
import { taskPage } from "./pages/task.js";
import { tasksPage } from "./pages/tasks.js";
import { el, fill } from "./parts/dom.js";
import { clearOutcome } from "./parts/outcome.js";
import { keepCurrent, reload } from "./parts/region.js";
import { badge, empty, heading } from "./parts/widgets.js";
import { resume, session, signOut, suspend } from "./session.js";
import { beginVisit, endVisit } from "./visit.js";

const SECTIONS = { "": "Attention", tasks: "Tasks", deliveries: "Deliveries", sources: "Sources", jobs: "Jobs" };

// By section and the number of ids that follow it.
const PAGES = new Map([
  ["/0", overviewPage],
  ["losses/1", lossesPage],
  ["tasks/0", tasksPage],
  ["tasks/3", taskPage],
  ["deliveries/0", deliveriesPage],
  ["deliveries/1", deliveryPage],
  ["backends/1", differencesPage],
  ["sources/0", sourcesPage],
  ["sources/1", messagesPage],
  ["sources/2", messagePage],
  ["jobs/0", jobsPage],
  ["jobs/1", jobPage],
]);

function showPage() {
  if (!session.key) return;
  const { section, ids, query } = currentAddress() ?? {};
  const page = PAGES.get(`${section}/${ids?.length}`) ?? missingPage;
  const [title, ...rest] = page(ids, query);
  show([title, page !== missingPage && ignored(query.left()), rest], section);
  beginVisit();
}

function ignored(parameters) {
  const named = parameters.map((it) => `“${it}”`).join(", ");
  return named && el("p.error.ignored", { role: "alert" }, `This page cannot use ${named} in its address, and leaves it out.`);
}

function showSignIn(error) {
  show(signInPage(error, showPage));
}

function show(content, section) {
  const [nav, main] = [document.querySelector("nav"), document.querySelector("main")];
  const link = ([name, label]) => el("a", { href: address(name), "aria-current": name === section && "page" }, label);
  endVisit();
  if (!session.key) clearOutcome();
  nav.hidden = !session.key;
  fill(nav, Object.entries(SECTIONS).filter(([name]) => name !== "sources" || session.sources.length > 0).map(link));
  fill(document.getElementById("session"), session.key && sessionControls(session.key));
  fill(document.getElementById("stale"));
  document.querySelector("dialog")?.close();
  fill(main, content);
  document.title = `${main.querySelector("h1").textContent} · equitri`;
  (main.querySelector("[autofocus]") ?? main.querySelector("h1")).focus();
}

function sessionControls({ name, access }) {
  return [
    el("span.key", { title: "This key's name and access" }, name, " ", badge(access)),
    el("button.quiet", { onclick: reload }, "Reload"),
    el("button.quiet", { onclick: () => leave() }, "Sign out"),
  ];
}

function missingPage() {
  return [heading("No such page"), empty("The address is not one of the console's.")];
}

function leave(error) {
  signOut();
  showSignIn(error);
}

function start() {
  resume().then(() => session.key ? showPage() : showSignIn(), showSignIn);
}

// The browser may keep this page in memory, and show it again on Back, when the key has been signed out meanwhile.
function putAway() {
  suspend();
  show([heading("Loading…")]);
}

function focusSearch(event) {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, select, textarea, dialog")) return;
  event.preventDefault();
  const search = () => document.querySelector("input[type=search]");
  if (session.key && !search()) {
    // Unlike a change of the hash, this shows the page before the next key arrives.
    history.pushState(null, "", address("tasks"));
    showPage();
  }
  search()?.select();
}

if (JSON.rawJSON) {
  addEventListener("hashchange", showPage);
  document.addEventListener("keydown", focusSearch);
  whenKeyIsRefused((error) => session.key && leave(error));
  keepCurrent();
  addEventListener("pagehide", putAway);
  addEventListener("pageshow", (event) => event.persisted && start());
  start();
} else {
  show([heading("This browser is too old"), empty("It would round the numbers in a task. Use a current one.")]);
}
