"use strict";

// Each part of the page carries the step that makes it and the step that uses it up.
function stateAt(step, made, used) {
  if (step < made) return "future";
  if (step >= used) return step === used ? "now" : "past";
  return step === made && step > 0 ? "new" : "live";
}

function viewOf(section) {
  const moments = JSON.parse(section.querySelector("script").textContent);
  const parts = section.querySelectorAll("[data-made]");
  const boxes = section.querySelectorAll(".box");
  return (wanted) => {
    const step = Math.min(wanted, moments.length - 1);
    const moment = moments[step];
    for (const part of parts) {
      const state = stateAt(step, Number(part.dataset.made), Number(part.dataset.used));
      if (part.dataset.state !== state) part.dataset.state = state;
    }
    boxes.forEach((box, number) => box.classList.toggle("in-scope", moment.scope.includes(number)));
    const paragraph = (textContent) => Object.assign(document.createElement("p"), { textContent });
    section.querySelector(".moment").replaceChildren(...[moment.title, ...moment.lines].map(paragraph));
    section.querySelector(".cost").textContent = moment.cost;
    section.querySelector(".meter div").style.width = `${100 * moment.share}%`;
    section.querySelector(".factors").scrollTop = 0;
    for (const chart of section.querySelectorAll(".chart")) {
      chart.style.setProperty("--done", `${(100 * step) / Number(chart.dataset.steps)}%`);
    }
  };
}

const byId = (id) => document.getElementById(id);
const slider = byId("slider");
const lastStep = slider ? Number(slider.max) : 0;
const views = [...document.querySelectorAll(".ordering:has(.board)")].map(viewOf);
let current = 0;

function show(step) {
  current = Math.max(0, Math.min(lastStep, step));
  for (const view of views) view(current);
  if (!slider) return;
  slider.value = current;
  byId("position").textContent = `step ${current} of ${lastStep}`;
  for (const id of ["first", "back"]) byId(id).ariaDisabled = current === 0;
  for (const id of ["next", "last"]) byId(id).ariaDisabled = current === lastStep;
}

if (slider) {
  const moves = { first: () => 0, back: () => current - 1, next: () => current + 1, last: () => lastStep };
  const keys = { Home: "first", ArrowLeft: "back", ArrowRight: "next", End: "last" };
  for (const [id, move] of Object.entries(moves)) byId(id).addEventListener("click", () => show(move()));
  slider.addEventListener("input", () => show(slider.valueAsNumber));
  document.addEventListener("keydown", (event) => {
    if (!(event.key in keys) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    show(moves[keys[event.key]]());
  });
  for (const chart of document.querySelectorAll(".chart")) {
    chart.addEventListener("click", (event) => {
      const { left, width } = chart.getBoundingClientRect();
      show(Math.ceil(((event.clientX - left) / width) * Number(chart.dataset.steps)));
    });
  }
}
show(0);
