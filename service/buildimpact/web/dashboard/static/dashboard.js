// Conveniences only: every page works without this file.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

async function loadPanel(panel) {
  const response = await fetch(panel.dataset.load, { headers: { Accept: "text/html" } }).catch(() => null);
  if (response?.status === 202) {
    // Its analysis is still running.
    setTimeout(loadPanel, 1000, panel);
  } else if (response?.ok) {
    // An empty answer leaves what the page came with.
    const answer = await response.text();
    if (answer.trim()) panel.innerHTML = answer;
    panel.removeAttribute("data-load");
  } else {
    panel.querySelector(".scripted")?.remove();
    panel.querySelector(".unscripted")?.classList.remove("unscripted");
    panel.removeAttribute("data-load");
  }
}

function submitOnChange(form) {
  // Arrow keys change a closed list at once, so the keyboard submits with Enter or the button.
  let typing = false;
  let changed = false;
  form.addEventListener("keydown", (event) => {
    typing = event.key !== "Enter";
  });
  form.addEventListener("pointerdown", () => {
    typing = false;
  });
  form.addEventListener("change", () => {
    changed = typing;
    if (typing) form.querySelector("button").classList.remove("unscripted");
    else form.requestSubmit();
  });
  form.addEventListener("keyup", (event) => {
    if (event.key === "Enter" && changed) form.requestSubmit();
  });
  // Going back, a browser restores the choice that led away from this page.
  addEventListener("pageshow", (event) => event.persisted && form.reset());
}

// Put what was ticked or typed, but not sent yet, into `target`: a URL's arguments or a form's data.
function carry(fields, target) {
  for (const field of fields) target.delete(field.name);
  for (const field of fields) {
    if (field.value && (field.type !== "checkbox" || field.checked)) target.append(field.name, field.value);
  }
}

function carryWithinPage() {
  addEventListener("formdata", ({ target: form, formData }) => {
    if (form.method === "get" && new URL(form.action).pathname === location.pathname) carry(all("[data-carry]"), formData);
  });
  const follow = (event) => {
    const link = event.target.closest('a[href^="?"]:not([data-clears])');
    if (!(link instanceof HTMLAnchorElement)) return;
    // A table's own links say what to search for.
    const url = new URL(link.href);
    carry(all("[data-carry]:not([type=search])"), url.searchParams);
    link.setAttribute("href", `?${url.searchParams}${url.hash}`);
  };
  for (const name of ["click", "auxclick", "contextmenu"]) addEventListener(name, follow);
}

async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  // There is no clipboard over plain HTTP. The text is then left selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(code.textContent);
  button.textContent = "Copied";
}

// A browser shows an SVG title late, and never to the keyboard.
function showTitlesAtOnce() {
  const tip = Object.assign(document.createElement("div"), { className: "tip", hidden: true });
  tip.setAttribute("aria-hidden", "true");
  document.body.append(tip);
  for (const title of all("svg :is(a, g) > title")) {
    title.parentNode.setAttribute("aria-label", title.textContent);
    if (title.parentNode.matches("g")) title.parentNode.setAttribute("role", "img");
    title.remove();
  }
  const show = (event) => {
    const link = event.target.closest?.("svg :is(a, g)[aria-label]");
    tip.hidden = !link;
    if (!link) return;
    tip.textContent = link.getAttribute("aria-label");
    const box = link.getBoundingClientRect();
    const x = event.clientX ?? box.left + box.width / 2;
    const y = event.clientY ?? box.top;
    tip.style.left = "0";
    const { offsetWidth: width, offsetHeight: height } = tip;
    tip.style.left = `${Math.max(4, Math.min(x - width / 2, innerWidth - width - 20))}px`;
    tip.style.top = `${y > height + 20 ? y - height - 14 : y + 24}px`;
  };
  addEventListener("pointermove", show);
  addEventListener("focusin", show);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") tip.hidden = true;
  });
  addEventListener("wheel", () => (tip.hidden = true), { passive: true });
}

function stepWithArrows(chart) {
  const points = all("g > a", chart);
  chart.addEventListener("keydown", (event) => {
    const at = points.findIndex((each) => each.href.baseVal === event.target.href.baseVal);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: points.length - 1 }[event.key];
    if (event.altKey || event.metaKey || !points[to]) return;
    event.preventDefault();
    points[to].focus();
  });
}

function lightArrows(graph) {
  // Chromium makes a tab stop of an SVG element that listens for focus, so its frame listens.
  const frame = graph.parentNode;
  const arrows = all(".arrow", graph);
  const light = (node) => {
    for (const arrow of arrows) arrow.classList.toggle("lit", arrow.dataset.ends.split(" ").includes(node));
  };
  for (const name of ["pointerover", "focusin"]) {
    frame.addEventListener(name, (event) => light(event.target.closest(".node")?.dataset.node));
  }
  for (const name of ["pointerleave", "focusout"]) frame.addEventListener(name, () => light());
  // On a narrow screen, start at the header itself.
  const centre = graph.querySelector(".centre").getBoundingClientRect();
  frame.scrollLeft = centre.left + centre.width / 2 - innerWidth / 2;
}

showTitlesAtOnce();
carryWithinPage();
all("[data-load]").forEach(loadPanel);
all("[data-submit-on-change]").forEach(submitOnChange);
all("[data-points]").forEach(stepWithArrows);
all(".graph").forEach(lightArrows);
addEventListener("pageshow", (event) => {
  // Some browsers keep a page for the Back button even when told not to, and the session may have ended.
  if (event.persisted && "private" in document.body.dataset) location.reload();
});
addEventListener("click", (event) => {
  if (event.target.matches("[data-copy]")) copy(event.target);
});
addEventListener("keydown", (event) => {
  const search = all("input[type=search]").find((each) => each.getBoundingClientRect().top > 0);
  if (event.key !== "/" || !search || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  search.focus();
});
