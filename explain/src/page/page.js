// Shows one stage at a time. Without this script they stand one below the other.
const links = [...document.querySelectorAll("nav a")];
let current = 0;
let chosen = null;

// Makes each value and block in a listing an element of its own, on the first visit.
function findNames(section) {
  if (section.dataset.ready) return;
  section.dataset.ready = "yes";
  for (const line of section.querySelectorAll(".code p")) {
    // In a disassembly, b0 is a byte.
    if (/^\s*[0-9a-f]+:\s/.test(line.textContent)) continue;
    const pieces = line.textContent.split(/(%\d+|\bb\d+\b)/);
    line.replaceChildren(...pieces.map((piece, at) => {
      if (at % 2 === 0) return piece;
      const name = document.createElement("b");
      name.textContent = name.dataset.name = piece;
      return name;
    }));
  }
}

function mark() {
  for (const element of document.querySelectorAll("section:not([hidden]) [data-name]")) {
    element.classList.toggle("chosen", element.dataset.name === chosen);
  }
}

function show() {
  current = Math.max(0, links.findIndex((link) => link.hash === location.hash));
  links.forEach((link, at) => {
    const section = document.querySelector(link.hash);
    section.hidden = at !== current;
    link.ariaCurrent = at === current ? "page" : null;
    if (at === current) findNames(section);
  });
  mark();
}

addEventListener("hashchange", show);
addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step && !event.altKey && !event.metaKey) links[current + step]?.click();
});
addEventListener("click", (event) => {
  const element = event.target.closest("[data-name]");
  if (!element) return;
  chosen = element.dataset.name === chosen ? null : element.dataset.name;
  mark();
  if (element.closest(".graph")) {
    const labels = element.closest("section").querySelectorAll(".code .chosen:first-child");
    [...labels].find((label) => label.previousSibling.data === "")?.scrollIntoView({ block: "center" });
  }
});
show();
