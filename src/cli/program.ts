import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Command } from "commander";
import { METRIC_NAMES } from "../competition/metrics.js";
import { overridesOf, withCompetition } from "../pipeline/load.js";
import { predictFile } from "../pipeline/predict.js";
import { count, oneLine } from "../reporting/format.js";
import { inspectionOf, inspectionText } from "../reporting/inspection.js";
import { PACKAGE_ROOT } from "../run/paths.js";
import { answer, type CommonFlags, progress, settingsFrom } from "./context.js";
import { runCommand } from "./run-command.js";

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function withCommonFlags(command: Command): Command {
  return command
    .option("--config <file>", "settings in YAML (default: config.yaml, if there is one)")
    .option("--json", "print one JSON object on standard output, and nothing else");
}

function withTaskFlags(command: Command): Command {
  return command
    .option("--target <column>", "the column to predict; repeat it for several", repeated)
    .option("--id <column>", "the column of test that identifies a row")
    .option("--metric <name>", METRIC_NAMES.join(", "))
    .option("--positive <label>", "the positive class of a binary target")
    .option("--validation <kind>", "stratified, kfold, group:COLUMN or time:COLUMN")
    .option("--drop <column>", "a column not to learn from; repeat it for several", repeated)
    .option("--date-order <order>", "dmy or mdy, for dates that could be either");
}

export function program(): Command {
  const { version, description } = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8"));
  const foldwise = new Command("foldwise").description(description).version(version).exitOverride();
  const command = (usage: string, summary: string, isDefault = false) =>
    withCommonFlags(foldwise.command(usage, { isDefault }).description(summary));

  withTaskFlags(
    command("run [folder]", "solve a competition; with no folder, the bundled example (the default command)", true),
  )
    .option("--time <duration>", "wall clock, such as 90s, 10m or 2h (default: 5m)")
    .option("--artifacts <folder>", "where run folders go (default: artifacts)")
    .option("--seed <number>", "seeds the folds and the models (default: 0)")
    .option("--workers <number>", "Python processes (default: one for each core)")
    .action(runCommand);

  withTaskFlags(command("inspect <folder>", "say what is understood of a competition, and why; trains nothing")).action(
    (folder: string, flags: CommonFlags) =>
      withCompetition(resolve(folder), overridesOf(settingsFrom(flags)), async (competition) =>
        answer(flags, inspectionOf(competition), () => inspectionText(competition)),
      ),
  );

  command("predict <run> <file>", "predict new rows with a finished run")
    .requiredOption("--out <file>", "the CSV file to write")
    .action(async (run: string, file: string, { out, ...flags }: CommonFlags & { out: string }) => {
      const prediction = await predictFile({ run, file, out, settings: settingsFrom(flags), onProgress: progress });
      for (const warning of prediction.warnings) progress(`Warning: ${oneLine(warning)}`);
      answer(flags, prediction, () => `Wrote ${count(prediction.rows)} predictions to ${prediction.out}`);
    });

  return foldwise;
}
