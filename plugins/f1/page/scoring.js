// Scores laps with the exported models. A lap maps column names to numbers, text or null.
"use strict";

const MEMBERS = ["p10", "p50", "p90", "cliff", "life"];
const NORMAL_P90 = 1.2815515655446004;

async function fetched(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(`${path} is missing. Run command=export again.`);
  return response;
}

async function loadModels() {
  // Several threads would sum the trees in another order, and drift from the native predictions.
  ort.env.wasm.numThreads = 1;
  const models = {};
  for (const name of MEMBERS) {
    const described = await (await fetched(`${name}.json`)).json();
    const graph = await (await fetched(`${name}.onnx`)).arrayBuffer();
    models[name] = { ...described, session: await ort.InferenceSession.create(graph) };
  }
  return models;
}

function encode(column, value) {
  if (value === null || value === undefined) return NaN;
  if (column.levels) return column.levels.includes(value) ? column.levels.indexOf(value) : NaN;
  const number = Math.fround(value - column.offset);
  return Number.isFinite(number) ? number : NaN;
}

async function runModel(model, laps) {
  const values = Float32Array.from(laps.flatMap((lap) => model.columns.map((each) => encode(each, lap[each.name]))));
  const x = new ort.Tensor("float32", values, [laps.length, model.columns.length]);
  const { data, dims } = (await model.session.run({ x })).predictions;
  return laps.map((_, row) => Array.from(data.subarray(row * dims[1], (row + 1) * dims[1])));
}

// The same columns as predictions.parquet.
async function scoreLaps(models, bandMargin, laps) {
  const raw = {};
  for (const name of MEMBERS) raw[name] = await runModel(models[name], laps);
  const { classes, rule } = models.cliff;
  return laps.map((_, row) => {
    const [p10, p50, p90] = [raw.p10, raw.p50, raw.p90].map((each) => each[row][0]).sort((a, b) => a - b);
    const merits = raw.cliff[row].map((chance, index) => Math.log(Math.max(chance, 1e-6)) + (rule?.[index] ?? 0));
    const [mean, scale] = raw.life[row];
    const life = (z) => Math.max(Math.expm1(mean + scale * z), 0);
    return {
      p10,
      p50,
      p90,
      band_low: Math.min(p10 - bandMargin, p50),
      band_high: Math.max(p90 + bandMargin, p50),
      cliff: classes[merits.indexOf(Math.max(...merits))],
      ...Object.fromEntries(classes.map((name, index) => [`cliff_${name}`, raw.cliff[row][index]])),
      life_p10: life(-NORMAL_P90),
      life_p50: life(0),
      life_p90: life(NORMAL_P90),
    };
  });
}
