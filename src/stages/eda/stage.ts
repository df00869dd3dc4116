import { defineStage } from "../stage.js";
import { builtInEda, describeProfile } from "./built-in.js";

export const eda = defineStage({
  name: "eda",
  authors: [builtInEda],
  async run({ leaveOut }, { run }) {
    const { profile, rows } = run.modeller.bench.competition;
    const columns = profile.columns.map((column) =>
      leaveOut.includes(column.name) ? { ...column, spread: undefined } : column,
    );
    for (const name of leaveOut)
      run.ledger.warn(`"${name}" holds numbers too large to average; look for a sentinel value such as 1e308.`);
    run.folder.writeJson("eda/profile.json", { formatVersion: 1, ...profile, columns });
    run.folder.write("eda/eda_output.txt", describeProfile({ ...profile, columns }, rows.train));
    return {
      overflowed: columns.filter(({ spread }) => spread && !Number.isFinite(spread.std)).map(({ name }) => name),
    };
  },
  validate: ({ overflowed }) =>
    overflowed.map((subject) => ({ subject, cause: "overflow", message: "Its statistics are not finite." })),
});
