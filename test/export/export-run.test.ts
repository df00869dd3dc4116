import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { parse } from "csv-parse/sync";
import { chromium } from "playwright-core";
import { describe, expect, it, onTestFinished } from "vitest";
import { EXAMPLE_FOLDER } from "../../src/core/paths.js";
import { exportRun } from "../../src/export/export-run.js";
import { pythonLiteral } from "../../src/export/python-literal.js";
import { predict } from "../../src/index.js";
import { pastRuns } from "../../src/reporting/past-runs.js";
import { CHURN, competition } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { retrained, solveBriefly } from "../support/runs.js";

const HOSTILE = '<script>document.title="x"</script>"""{{a}}';
const browserPath = (process.env.PATH ?? "")
  .split(":")
  .map((folder) => join(folder, "chromium"))
  .find((path) => existsSync(path));

describe("a finished run", () => {
  it("has an expected score, a safer pick, its predictions, an export that retrains it, and a page that works offline", async () => {
    const { folder } = competition({
      ...CHURN,
      row(random, index) {
        const { price = 0, ...rest } = CHURN.row(random, index);
        return { [HOSTILE]: price, ...rest, age: random.whole(30) + (index < 300 ? 0 : 15) };
      },
    });
    const { result, read, report, submitted } = await solveBriefly(folder, { iterations: 4 });

    const { value = 0, low = 0, high = 0 } = result.expectedScore ?? {};
    // The true AUC of this generator is near 0.9, and 100 test rows leave a standard error of about 0.03.
    expect([low < value, value < high, high - low > 0.06, high - low < 0.2, Math.abs(value - 0.9) < 0.06]).toEqual([
      true,
      true,
      true,
      true,
      true,
    ]);
    expect(result.warnings).toEqual([expect.stringMatching(/Test has drifted.*mostly by "age"/)]);
    expect(report.includes("If you may pick two")).toBe(result.saferSubmission !== null);
    const [oof, test]: Record<string, string>[][] = ["oof", "test"].map((name) =>
      parse(read(`predictions/${name}.csv`), { columns: true }),
    );
    expect([oof?.length, test?.length, test?.[0]?.id]).toEqual([300, 100, "301"]);
    expect(pastRuns(dirname(result.runDir))).toMatchObject([
      { status: "finished", cvScore: result.cvScore, expectedScore: result.expectedScore },
    ]);

    const expected = submitted().map(({ id, left }) => [id, expect.closeTo(Number(left), 6)]);
    for (const rows of await Promise.all([
      retrained(result.runDir, folder, "script"),
      retrained(result.runDir, folder, "notebook"),
    ])) {
      expect(rows.map(({ id, left }) => [id, Number(left)])).toEqual(expected);
    }

    if (!browserPath && !process.env.CI)
      return console.warn("The page was not opened: there is no chromium on the PATH.");
    const browser = await chromium.launch({ executablePath: browserPath, args: ["--disable-background-networking"] });
    onTestFinished(() => browser.close());
    const page = await browser.newPage({ viewport: { width: 375, height: 700 } });
    const [errors, requests]: [string[], string[]] = [[], []];
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("request", (request) => requests.push(request.url()));
    const url = pathToFileURL(result.htmlReport).href;
    await page.goto(url);
    for (const branch of await page.locator(".tree summary").all()) await branch.click();
    await page.emulateMedia({ colorScheme: "dark" });

    expect(await page.locator(".tree details[open] .diff").count()).toBe(4);
    expect(await page.getByRole("cell", { name: HOSTILE, exact: true }).count()).toBeGreaterThan(0);
    expect(
      await page.evaluate(
        "[Object.keys(Chart.instances).length, document.documentElement.scrollWidth, document.scripts.length]",
      ),
    ).toEqual([5, 375, 1]);
    expect([errors, requests]).toEqual([[], [url]]);
  });
});

describe("text in an export", () => {
  it("stays text", () => {
    const texts = ['a"""b\nc"', 'x\n""""\\n\\', '\n"', 'one line """ \\ \u2028 \0', 'y\n""'];
    const printed = execFileSync("python3", [
      "-c",
      `import json; print(json.dumps(${pythonLiteral({ texts, none: null, yes: true })}))`,
    ]);
    expect(JSON.parse(String(printed))).toEqual({ texts, none: null, yes: true });
  });
});

describe.each(readdirSync("test/fixtures/runs"))("a run stored in format %s", (version) => {
  const run = join("test/fixtures/runs", version);

  it("still lists, predicts and exports", async () => {
    expect(pastRuns(dirname(run)).find(({ runDir }) => runDir.endsWith(version))).toMatchObject({
      status: "finished",
      metric: "accuracy",
    });
    const out = join(scratchFolder(), "out.csv");
    await predict(run, join(EXAMPLE_FOLDER, "test.csv"), { out });
    expect(readFileSync(out, "utf8")).toBe(readFileSync(join(run, "submission/submission.csv"), "utf8"));
    expect(exportRun(run, scratchFolder()).files).toContain("solution.py");
  });
});
