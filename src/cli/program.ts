import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { METRIC_NAMES } from "../competition/metrics.js";
import { PACKAGE_ROOT } from "../core/paths.js";
import { exportRun } from "../export/export-run.js";
import { FAMILY_NAMES } from "../families/index.js";
import { submitRun } from "../pipeline/kaggle.js";
import { inspecting } from "../pipeline/load.js";
import { resumeRun } from "../pipeline/resume.js";
import { inspectionOf, inspectionText } from "../reporting/inspection.js";
import { pastRuns, pastRunsText } from "../reporting/past-runs.js";
import { readConfig } from "../settings/settings.js";
import { answer, type CommonFlags, progress, settingsFrom, sourceOf } from "./context.js";
import { installCommand } from "./install.js";
import { predictCommand } from "./predict-command.js";
import { attend, resultText, runCommand } from "./run-command.js";

const PRETRAINED = "the weights of pretrained models, in place of the Hugging Face hub";

const LABEL = "a name for the run, which `runs` and `compare` show";

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Without the `true` that commander gives an absent --no-llm, which would overrule the environment and the config file. */
const givenFlags = (command: Command): CommonFlags =>
  Object.fromEntries(Object.entries(command.opts()).filter(([name]) => command.getOptionValueSource(name) === "cli"));

function withCommonFlags(command: Command): Command {
  return command
    .option("--config <file>", "settings in YAML (default: config.yaml, if there is one)")
    .option("--knowledge <folder>", "the knowledge base, in place of ./knowledge and the included notes")
    .option("--json", "print one JSON object on standard output, and nothing else");
}

function withFileFlags(command: Command): Command {
  return command
    .option("--encoding <name>", "of text files that are not UTF-8, such as windows-1252 or utf-16")
    .option("--sheet <name>", "the sheet of an .xlsx file that has several");
}

function withTaskFlags(command: Command): Command {
  return withFileFlags(command)
    .option("--target <column>", "the column to predict; repeat it for several", repeated)
    .option("--id <column>", "the column of test that identifies a row")
    .option("--metric <name>", METRIC_NAMES.join(", "))
    .option("--positive <label>", "the positive class of a binary target")
    .option("--validation <kind>", "stratified, kfold, group:COLUMN, time:COLUMN or folds:COLUMN")
    .option("--gap <time>", "with a time split: the time left out before each period, such as 30d")
    .option("--horizon <steps>", "with one dated table: forecast so many steps of every series")
    .option("--series <column>", "a column that tells series apart; repeat it for several (default: found)", repeated)
    .option("--interval <share>", "give each prediction an interval that holds this share of the values, such as 0.9")
    .option("--group <column>", "rank the rows within each value of this column")
    .option("--weight <column>", "a weight for each row, in the fits and in the metric")
    .option("--extra-train <file>", "outside rows, which are tried as training rows and as columns")
    .option("--task <file>", "a task.ts or YAML file, in place of the folder's own")
    .option("--drop <column>", "a column not to learn from; repeat it for several", repeated)
    .option("--date-order <order>", "dmy or mdy, for dates that could be either");
}

/** The flags that a resumed run may change. */
function withPaceFlags(command: Command): Command {
  return command
    .option("--workers <number>", "Python processes (default: one for each core)")
    .option("--ray <address>", "fit on an existing Ray cluster")
    .option("--gpu", "fit on an NVIDIA GPU, for the families that can")
    .option("--pretrained <folder>", PRETRAINED)
    .option("--trials <number>", "the most tuning trials (default: 40)")
    .option("--iterations <number>", "the most moves of each author in the search; 0 skips it (default: 20 for an LLM)")
    .option("--parallelism <number>", "branches of the search in flight (default: 3)")
    .option("--features <file>", "Python that defines build(train_df, target_df, ctx); repeat it for several", repeated)
    .option("--model <file>", "Python that defines fit and predict; repeat it for several", repeated)
    .option(
      "--predictions <folder>",
      "NAME.oof.csv and NAME.test.csv of models of your own, to blend; repeat it for several",
      repeated,
    )
    .option("--label <text>", LABEL, repeated)
    .option("--no-llm", "use only the built-in author, even with a key")
    .option("--max-tokens <number>", "end the LLM's part after this many tokens")
    .option("--private", "send the LLM no cell value")
    .option("--hint <text>", "something that the LLM should know; repeat it for several", repeated)
    .option("--allow-unsandboxed", "run generated Python even where there is no sandbox");
}

export function program(): Command {
  const { version, description } = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8"));
  const foldwise = new Command("foldwise").description(description).version(version).exitOverride();
  const command = (usage: string, summary: string, isDefault = false) =>
    withCommonFlags(foldwise.command(usage, { isDefault }).description(summary));

  withPaceFlags(
    withTaskFlags(
      command(
        "run [competition]",
        "solve a folder or a Kaggle competition; with neither, the bundled example (the default command)",
        true,
      ),
    ),
  )
    .option("--time <duration>", "wall clock, such as 90s, 10m or 2h (default: 5m, or 20m with an LLM)")
    .option("--artifacts <folder>", "where run folders go (default: artifacts)")
    .option("--output <file>", "keep a copy of the submission here too")
    .option(
      "--models <families>",
      `the model families to train, with commas between (default: all): ${FAMILY_NAMES.join(", ")}`,
    )
    .option("--folds <number>", "how many folds (default: by the data's size and the time)")
    .option("--seed <number>", "seeds the folds and the models (default: 0)")
    .option("--no-submit", "do not send the submission of a Kaggle competition")
    .option("--from <file>", "start from an earlier or edited solution.json as well")
    .option("--replay <run>", "take the LLM's replies from an earlier run")
    .option("--dry-run", "show the plan and the first prompts; train and call nothing")
    .action((competition: string | undefined, _, self: Command) => runCommand(competition, givenFlags(self)));

  withTaskFlags(command("inspect <folder>", "say what is understood of a competition, and why; trains nothing")).action(
    (folder: string, flags: CommonFlags) =>
      inspecting(folder, sourceOf(flags), (competition) =>
        answer(flags, inspectionOf(competition), () => inspectionText(competition)),
      ),
  );

  withPaceFlags(command("resume <run>", "finish an interrupted run, or give a finished one more time"))
    .option("--time <duration>", "how much more time to give it")
    .action((run: string, _, self: Command) => {
      const { config, json, ...given } = givenFlags(self);
      const options = { ...(config === undefined ? {} : readConfig(config)), ...given };
      return attend({ json }, (observer) => resumeRun({ run, options, startedAt: 0, ...observer }));
    });

  command("blend <runs...>", "blend every model of some runs, and of folders of predictions, into a new run")
    .option("--artifacts <folder>", "where the new run's folder goes (default: artifacts)")
    .option("--output <file>", "keep a copy of the submission here too")
    .option("--label <text>", LABEL, repeated)
    .action(async (runs: string[], flags: CommonFlags) => {
      const { blendRuns } = await import("../pipeline/blend.js");
      const result = await blendRuns(runs, { settings: settingsFrom(flags), startedAt: 0, onProgress: progress });
      answer(flags, result, () => resultText(result));
    });

  command(
    "compare <run> <other>",
    "say whether two runs' scores differ by more than noise, and what else differs",
  ).action(async (run: string, other: string, flags: CommonFlags) =>
    (await import("./compare-command.js")).compareCommand(run, other, flags),
  );

  command("runs", "list past runs with their scores")
    .option("--artifacts <folder>", "where run folders are (default: artifacts)")
    .action((flags: CommonFlags) => {
      const { artifacts } = settingsFrom(flags);
      const runs = pastRuns(artifacts);
      answer(flags, { formatVersion: 1, runs }, () =>
        runs.length > 0 ? pastRunsText(runs) : `There are no runs in ${artifacts}.`,
      );
    });

  command("export <run>", "write the solution as a Python script, a notebook and a package that need no Foldwise")
    .option("--out <folder>", "a new or empty folder (default: export/ in the run's folder)")
    .option("--name <package>", "the name that Python imports the package by (default: foldwise_model)")
    .action((run: string, { out, name, ...flags }: CommonFlags & { out?: string; name?: string }) => {
      const exported = exportRun(run, out ?? join(run, "export"), name);
      for (const warning of exported.warnings) progress(`Warning: ${warning}`);
      answer(
        flags,
        { formatVersion: 1, ...exported },
        () => `Wrote solution.py, solution.ipynb, requirements.txt and package/ to ${exported.out}`,
      );
    });

  withFileFlags(
    command("predict <run> <file>", "predict new rows with a finished run, and score them if they have labels"),
  )
    .requiredOption("--out <file>", "the CSV file to write")
    .option("--proba", "write each class's probability, whatever the metric")
    .option("--threshold <probability>", "call a row positive from this probability on", (text) =>
      text.trim() ? Number(text) : Number.NaN,
    )
    .option("--explain", "add the three columns that moved each prediction most")
    .option("--keep <columns>", "columns of the file to copy out, with commas between", repeated)
    .option("--horizon <steps>", "for a forecast: so many steps on from the file's history")
    .option("--data <folder>", "newer side tables, in place of those that the run saw")
    .option("--pretrained <folder>", PRETRAINED)
    .action(predictCommand);

  command("submit <run>", "send a run's submission to Kaggle, and wait for its score")
    .option("--competition <slug>", "where to send it, for a run on a local folder")
    .action(async (run: string, { competition, ...flags }: CommonFlags & { competition?: string }) => {
      const result = await submitRun(run, { to: competition, onProgress: progress });
      answer(flags, result, () => resultText(result));
    });

  command("install <what>", "`install deep` adds PyTorch and the models that need it")
    .option("--pretrained <folder>", PRETRAINED)
    .action(installCommand);

  // These import much that a run does not need before its first fit.
  const knowledge = foldwise.command("knowledge").description("extend and query the knowledge base");
  withCommonFlags(
    knowledge.command("add <paths...>").description("copy notes in, or turn a finished run into one"),
  ).action(async (paths: string[], flags: CommonFlags) =>
    (await import("./knowledge-commands.js")).addCommand(paths, flags),
  );
  withCommonFlags(knowledge.command("search <query...>").description("show the three nearest excerpts")).action(
    async (words: string[], flags: CommonFlags) =>
      (await import("./knowledge-commands.js")).searchCommand(words, flags),
  );
  command("doctor", "check Python, the sandbox, the LLM, embeddings and Kaggle").action(async (flags: CommonFlags) =>
    (await import("./doctor.js")).doctorCommand(flags),
  );

  return foldwise;
}
