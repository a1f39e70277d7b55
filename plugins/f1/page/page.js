// The controls, and what they show.
"use strict";

const CLIFFS = {
  "0_to_2": { label: "Within 2 laps", colour: "red" },
  "3_to_5": { label: "In 3 to 5 laps", colour: "amber" },
  "6_plus": { label: "In 6 or more", colour: "" },
  none_in_stint: { label: "None this stint", colour: "green" },
};

const byId = (id) => document.getElementById(id);
const signed = (seconds) => `${seconds < 0 ? "−" : "+"}${Math.abs(seconds).toFixed(2)} s`;
const page = { models: null, laps: null, edits: {}, drawn: Promise.resolve() };

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function setFigure(id, text, colour = "") {
  Object.assign(byId(id), { textContent: text, className: `figure ${colour}` });
}

function chosenStint() {
  return page.laps.races[byId("race").selectedIndex].stints[byId("stint").selectedIndex];
}

function lapsOf(stint) {
  return stint.rows.map((row) => Object.fromEntries(page.laps.columns.map((name, index) => [name, row[index]])));
}

function showLap(score, lap) {
  setFigure("jump", signed(score.p50));
  byId("band").textContent = `80% band: ${signed(score.band_low)} to ${signed(score.band_high)}`;
  setFigure("alert", CLIFFS[score.cliff].label, CLIFFS[score.cliff].colour);
  byId("classes").replaceChildren(
    ...Object.entries(CLIFFS).flatMap(([name, { label }]) => [
      element("span", {}, label),
      element("progress", { value: score[`cliff_${name}`], ariaLabel: label }),
      element("span", {}, `${Math.round(100 * score[`cliff_${name}`])}%`),
    ]),
  );
  const colour = score.life_p10 < 3 ? "red" : score.life_p10 < 6 ? "amber" : "green";
  const [low, middle, high] = [score.life_p10, score.life_p50, score.life_p90].map((laps) => laps.toFixed(1));
  const toFlag = score.life_p50 > (lap.laps_to_go ?? Infinity);
  setFigure("life", toFlag ? `To the flag, ${lap.laps_to_go} to go` : `${middle} laps`, colour);
  byId("life-range").textContent = `p10 ${low}, median ${middle}, p90 ${high} laps`;
}

async function draw() {
  const [stint, position] = [chosenStint(), byId("lap").valueAsNumber];
  const laps = lapsOf(stint);
  Object.assign(laps[position], page.edits);
  const scores = await scoreLaps(page.models, page.laps.band_margin, laps);
  const points = (pointOf) => scores.map((score, row) => ({ lap: stint.laps[row], ...pointOf(score, row) }));
  const band = points((score, row) => ({
    low: score.band_low,
    middle: score.p50,
    high: score.band_high,
    actual: stint.jumps[row],
  }));
  const life = points((score, row) => {
    const upToFlag = (left) => Math.min(left, laps[row].laps_to_go ?? Infinity);
    return { low: upToFlag(score.life_p10), middle: upToFlag(score.life_p50), high: upToFlag(score.life_p90) };
  });
  drawBand(byId("band-chart"), band, stint.laps[position]);
  drawBand(byId("life-chart"), life, stint.laps[position]);
  showLap(scores[position], laps[position]);
  page.shown = scores[position];
}

// A session runs one call at a time.
function redraw() {
  page.drawn = page.drawn.then(draw).catch(showError);
}

function field(name, value) {
  const { levels } = MEMBERS.flatMap((member) => page.models[member].columns).find((each) => each.name === name);
  const choices = levels && [...new Set([...levels, value ?? ""])].filter(Boolean);
  const input = levels
    ? element("select", {}, new Option("(unknown)", ""), ...choices.map((level) => new Option(level, level)))
    : element("input", { type: "number", step: "any" });
  Object.assign(input, { name, value: levels || value === null ? (value ?? "") : Number(value.toFixed(3)) });
  input.addEventListener("input", () => {
    page.edits[name] = input.value === "" ? null : levels ? input.value : input.valueAsNumber;
    input.classList.add("edited");
    redraw();
  });
  return element("label", {}, name.replaceAll("_", " "), input);
}

function pickLap() {
  const [stint, position] = [chosenStint(), byId("lap").valueAsNumber];
  page.edits = {};
  byId("lap-number").textContent = stint.laps[position];
  byId("values").replaceChildren(...page.laps.columns.map((name, index) => field(name, stint.rows[position][index])));
  redraw();
}

function pickStint() {
  const last = chosenStint().laps.length - 1;
  Object.assign(byId("lap"), { max: last, value: Math.floor(last / 2) });
  pickLap();
}

function pickRace() {
  byId("stint").replaceChildren(...page.laps.races[byId("race").selectedIndex].stints.map(({ name }) => new Option(name)));
  pickStint();
}

function showError(error) {
  Object.assign(byId("status"), { textContent: error.message, className: "red" });
}

async function start() {
  if (location.protocol === "file:" || typeof ort === "undefined") {
    throw new Error(
      "In this folder, run `npm install` and `python -m http.server --bind 127.0.0.1`, then open " +
        "http://127.0.0.1:8000. Any static host serves too: browsers load WebAssembly only over HTTP.",
    );
  }
  page.laps = await (await fetched("page.laps.json")).json();
  page.models = await loadModels();
  byId("race").replaceChildren(...page.laps.races.map(({ name }) => new Option(name)));
  byId("race").addEventListener("change", pickRace);
  byId("stint").addEventListener("change", pickStint);
  byId("lap").addEventListener("input", pickLap);
  byId("reset").addEventListener("click", pickLap);
  byId("status").textContent = page.laps.note;
  pickRace();
  await page.drawn;
  document.querySelector("main").hidden = false;
}

start().catch(showError);
