import { summaryFigures } from "../../reporting/summary.js";
import { builtIn } from "../stage.js";

export const builtInReport = builtIn<string>(({ run }) => {
  const figures = summaryFigures(run.modeller.context);
  if (!figures.score) return "The models that were tried, and why each failed, are listed below.";
  return "Models scored on the same folds of {{trainRows}} rows: {{models}}.";
});
