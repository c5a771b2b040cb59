// Runs oref0's Autotune day after day, as its own script does. Usage: node autotune.js OREF0_FOLDER < days.json
const path = require("path");
const prepare = require(path.resolve(process.argv[2], "lib/autotune-prep"));
const tune = require(path.resolve(process.argv[2], "lib/autotune"));

const { profile, days } = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.error = () => {};
const pump = () => structuredClone(profile);
let tuned = pump();
for (const { glucose, history, carbs } of days) {
  const preppedGlucose = prepare({ glucose, history, carbs, profile: structuredClone(tuned), pumpprofile: pump() });
  tuned = tune({ preppedGlucose, previousAutotune: tuned, pumpProfile: pump() });
}
console.log(JSON.stringify(tuned));
