import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { describe, expect, it } from "vitest";
import { frame } from "../../src/cli/display.js";
import { figure } from "../../src/core/format.js";
import { ideasOf, ideaVerdict, solutionText } from "../../src/reporting/account.js";
import { CHURN, competition, competitionFiles, csv } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { cli, opened } from "../support/runs.js";

const runIn = (printed: string) => {
  const folder = /^Report: +(.*)\/reports\/report\.html$/m.exec(printed)?.[1] ?? "";
  return opened(JSON.parse(readFileSync(join(folder, "result.json"), "utf8")));
};

describe("the account of a run", () => {
  it("is the same live, at the end, in result.json and in both reports", async () => {
    const flags = ["--time", "100", "--iterations", "4", "--knowledge", scratchFolder()];
    const { stdout, stderr } = await cli([competition(CHURN).folder, ...flags]);
    const { result, report, read, ledger } = runIn(stdout);
    const { cvScore, naiveScore, baselineScore, solution } = result;
    const page = read("reports/report.html");

    expect(naiveScore).toBe(0.5);
    for (const told of [stdout, report, page])
      for (const score of [cvScore, naiveScore, baselineScore]) expect(told).toContain(figure(Number(score)));
    const described = solution && solutionText(solution);
    expect(stderr.match(/on disk: .*/g)?.at(-1)).toBe(`on disk: ${figure(Number(cvScore))}, by ${described}`);
    expect(stdout).toContain(`That is ${described}.`);
    expect(frame(ledger, ledger.now())).toContain(`AUC on disk: ${figure(Number(cvScore))}`);

    expect(ideasOf(ledger).length).toBeGreaterThan(0);
    for (const idea of ideasOf(ledger)) {
      expect(stderr).toContain(`Idea ${idea.name}: ${ideaVerdict(idea)}`);
      const row = report.split("\n").find((line) => line.replaceAll("\\", "").startsWith(`| ${idea.name} `));
      expect(row).toContain(`| ${ideaVerdict(idea)} `);
    }
  });

  it("with no test set speaks of none, and ends in a command that works when pasted", async () => {
    const { files, answers } = competitionFiles(CHURN);
    const cwd = scratchFolder({ "bob's table.csv": files["train.csv"] ?? "", "new.csv": csv(answers) });
    const flags = ["--target", "left", "--time", "100", "--artifacts", "bob's $runs", "--knowledge", scratchFolder()];
    const { stdout } = await cli(["bob's table.csv", ...flags], { cwd });
    const { report, read } = runIn(stdout);

    for (const told of [stdout, report, read("reports/report.html")])
      expect(told).not.toMatch(/\b0 test rows|\bSubmit |safer\.csv| on test:/);
    execFileSync("sh", ["-c", stdout.trim().split("\n").at(-1) ?? ""], { cwd });
    expect(parse(readFileSync(join(cwd, "predictions.csv")), { columns: true })).toHaveLength(100);
  });
});
