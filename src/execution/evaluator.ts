import { execFile } from "node:child_process";
import { rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import type { Competition } from "../competition/competition.js";
import type { HeldOut } from "../competition/held-out.js";
import { readDecisions, renderSubmission, toCsv } from "../competition/submission-file.js";
import type { TaskSettings } from "../competition/task-settings.js";
import { FoldwiseError, messageOf } from "../core/errors.js";
import { FILES, type RunFolder } from "../core/run-folder.js";
import { withoutCredentials } from "./python-environment.js";

const LONGEST_SECONDS = 600;
const NUMBER = /[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|\b(nan|inf|infinity|null|none)\b/gi;

/** A line of JSON with a "score", or else the last number printed. */
function scoreIn(output: string): number {
  const labelled = /"score"\s*:\s*([-+.\w]+)/.exec(output)?.[1];
  return Number(labelled ?? output.match(NUMBER)?.at(-1));
}

export interface EvaluatorParts {
  settings: TaskSettings;
  competition: Competition;
  heldOut: HeldOut | undefined;
  folder: RunFolder;
  python: string;
  signal: AbortSignal;
}

/** The organisers' own scripts, called as they are, from the competition's folder. What they say is final. */
export class Evaluator {
  private calls = 0;

  constructor(private readonly parts: EvaluatorParts) {
    if (parts.settings.evaluator && parts.heldOut)
      writeFileSync(parts.folder.place(FILES.cache, "answers.csv"), toCsv(parts.heldOut.answers));
  }

  private async call(command: readonly string[], submission: string): Promise<{ output: string; failure?: string }> {
    const { competition, folder, python, signal } = this.parts;
    const values: Record<string, string> = { submission, answers: folder.path(FILES.cache, "answers.csv"), python };
    const [program = "", ...args] = command.map((word) =>
      word.replace(/\{(submission|answers|python)\}/g, (_, name: string) => values[name] ?? ""),
    );
    const cwd = statSync(competition.folder).isDirectory() ? competition.folder : dirname(competition.folder);
    try {
      const options = { cwd, env: withoutCredentials(), signal, timeout: LONGEST_SECONDS * 1000, maxBuffer: 2 ** 24 };
      return { output: (await promisify(execFile)(program, args, options)).stdout };
    } catch (error) {
      signal.throwIfAborted();
      const { stdout = "", stderr = "" } = error as { stdout?: string; stderr?: string };
      return {
        output: stdout,
        failure: (`${stdout}\n${stderr}`.trim() || messageOf(error)).split("\n").slice(-3).join(" ").slice(-500),
      };
    }
  }

  /** Where a job should write out-of-fold decisions for `score`; undefined when there is no evaluator. */
  nextFile(): string | undefined {
    return this.parts.settings.evaluator && this.parts.folder.place(FILES.cache, `held-out-${++this.calls}`);
  }

  async score(file: string, width: number): Promise<number> {
    const { settings, competition, heldOut } = this.parts;
    if (!settings.evaluator || !heldOut) throw new Error("There is no evaluator.");
    writeFileSync(`${file}.csv`, toCsv(renderSubmission(heldOut.format, competition.task, readDecisions(file, width))));
    const { output, failure } = await this.call(settings.evaluator.command, `${file}.csv`);
    for (const path of [file, `${file}.csv`]) rmSync(path, { force: true });
    if (failure === undefined && Number.isFinite(scoreIn(output))) return scoreIn(output);
    throw new FoldwiseError("EVALUATOR_FAILED", {
      problem: `The evaluator (${settings.evaluator.command.join(" ")}) ${failure === undefined ? "printed no score." : `failed: ${failure}`}`,
      remedy:
        "It is given out-of-fold predictions as {submission} and their labels as {answers}, and must print the score last.",
    });
  }

  /** Why the checker refuses a submission, if there is one and it does. */
  async objection(submission: string): Promise<string | undefined> {
    const { checker } = this.parts.settings;
    const failure = checker && (await this.call(checker.command, submission)).failure;
    return failure && `The checker refuses it: ${failure}`;
  }
}
