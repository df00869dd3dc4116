import { summaryFigures } from "../../reporting/summary.js";
import { builtIn } from "../stage.js";

export const builtInReport = builtIn<string>(({ run }) => {
  const figures = summaryFigures(run.modeller.bench);
  if (!figures.score) return "The models that were tried, and why each failed, are listed below.";
  return [
    "Models scored on the same folds of {{trainRows}} rows: {{models}}.",
    figures.baselineScore && "The first quick model reached {{baselineScore}}.",
    "The best single one, {{bestModel}}, reached {{bestModelScore}}, and the submitted solution {{score}}.",
  ]
    .filter(Boolean)
    .join(" ");
});
