import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { planFolds } from "../competition/fold-plan.js";
import { shapeOf } from "../competition/shape.js";
import { FoldwiseError } from "../core/errors.js";
import { duration, textTable } from "../core/format.js";
import { EXAMPLE_FOLDER } from "../core/paths.js";
import { usableCores } from "../execution/machine.js";
import { baseFeatures } from "../features/base-features.js";
import { historyIdeas } from "../features/ideas/history.js";
import { standardIdeas } from "../features/ideas/standard.js";
import { transcript } from "../llm/llm.js";
import { inspectionOf, inspectionText } from "../reporting/inspection.js";
import type { SettingsSource } from "../settings/settings.js";
import { edaPrompt } from "../stages/eda/llm.js";
import { featurePrompt } from "../stages/feature-engineering/llm.js";
import { portfolio } from "../training/plans.js";
import { downloadFolder, kaggleSlugOf } from "./kaggle.js";
import { inspecting } from "./load.js";
import { chosenCompetition, providerFor, secondsFor } from "./start.js";

function localFolder(competition: string | undefined): string {
  const slug = competition === undefined ? undefined : kaggleSlugOf(competition);
  if (slug === undefined) return resolve(competition ?? EXAMPLE_FOLDER);
  if (existsSync(downloadFolder(slug))) return downloadFolder(slug);
  throw new FoldwiseError("FOLDER_NOT_FOUND", {
    problem: `There is no folder "${slug}", and a dry run downloads nothing.`,
    remedy: "Pass a folder, or run once without --dry-run.",
  });
}

/** The plan and the first prompts. It starts no Python, calls no service and writes no file. */
export function dryRun(given: string | undefined, source: SettingsSource): Promise<{ value: object; text: string }> {
  const chosen = chosenCompetition(given);
  return inspecting(localFolder(chosen), source, async (competition, settings) => {
    const [shape, base] = [shapeOf(competition), baseFeatures(competition)];
    const [seconds, workers] = [secondsFor(chosen, settings), settings.workers ?? usableCores()];
    const plan = {
      seconds,
      workers,
      folds: planFolds(competition, seconds * workers, settings.folds).folds,
      llm: providerFor(settings)?.model ?? null,
      ideas: [historyIdeas, standardIdeas]
        .flatMap((make) => make({ competition, shape, columns: base.columns }))
        .map(({ name }) => name),
      models: portfolio({ competition, shape, settings, extras: [] }).map(({ name }) => name),
    };
    const situation = { competition, settings, findings: [], excerpts: [], canRunPython: true };
    const prompts = {
      eda: transcript(edaPrompt(situation)),
      feature_engineering: transcript(featurePrompt(situation, base)),
    };
    const text = [
      inspectionText(competition),
      textTable([
        ["Time", `${duration(seconds)} on ${workers} workers, ${plan.folds} folds`],
        ["LLM", plan.llm ?? "none, so the prompts below would not be sent"],
        ["Ideas", plan.ideas.join(", ")],
        ["Models", plan.models.join(", ")],
      ]),
      "A real run adds excerpts from the knowledge base to these prompts, and the findings of the first to the second.",
      ...Object.entries(prompts).map(([stage, prompt]) => `===== ${stage} =====\n${prompt}`),
    ];
    return { value: { ...inspectionOf(competition), plan, prompts }, text: text.join("\n\n") };
  });
}
