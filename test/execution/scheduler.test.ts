import { readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { readDecisions } from "../../src/competition/submission-file.js";
import { FILES } from "../../src/core/run-folder.js";
import { singleModel } from "../../src/ensemble/blending.js";
import { refit } from "../../src/ensemble/refit.js";
import { JobQueue } from "../../src/execution/job-queue.js";
import { type Job, sandboxPolicy } from "../../src/execution/jobs.js";
import { modelOn, setOf } from "../../src/solution/feature-set.js";
import { node } from "../../src/solution/graph.js";
import { saveModel } from "../../src/stages/submission/artifacts.js";
import { crossValidate } from "../../src/training/cross-validation.js";
import { CHURN } from "../support/competitions.js";
import { AMPLE, fitted, graphFor, StillClock, scoredModel, useContexts } from "../support/context.js";

const contextFor = useContexts();
const FIRST = { fold: "0", part: "0" };

describe("the scheduler", () => {
  it("makes one fit for all who ask, at once or later", async () => {
    const context = await contextFor(CHURN);
    const nodes = context.scheduler.check(graphFor(context, "model", "linear"), "predictions");
    const fit = () => context.scheduler.fit(nodes, FIRST, AMPLE);
    const [first, second] = await Promise.all([fit(), fit()]);
    // Two fits would not take the very same time.
    expect([second, await fit()]).toEqual([first, first]);
  });

  it("withdraws what waits when it is stopped", async () => {
    const context = await contextFor(CHURN);
    const nodes = context.scheduler.check(graphFor(context, "model", "linear"), "predictions");
    const waiting = context.scheduler.fit(nodes, FIRST, AMPLE);
    context.scheduler.stop();
    await expect(waiting).rejects.toMatchObject({ cause: "cancelled" });
  });
});

const flipped = (file: string): void => {
  const bytes = readFileSync(file);
  bytes.writeUInt8(bytes.readUInt8(bytes.length - 9) ^ 1, bytes.length - 9);
  writeFileSync(file, bytes);
};

describe("a cache whose every file is", () => {
  it.each([
    ["cut short", (file: string) => truncateSync(file, Math.floor(statSync(file).size / 2))],
    ["empty", (file: string) => truncateSync(file)],
    ["changed in one bit", (file: string) => (file.endsWith(".json") ? undefined : flipped(file))],
    ["gone, but for the records of the fits", (file: string) => (file.endsWith(".json") ? undefined : rmSync(file))],
  ])("%s is computed again, and the saved model predicts as before", async (_, damage) => {
    const context = await contextFor(CHURN);
    const { scheduler, folder, dataset, settings, ledger } = context;
    const features = setOf(
      node("raw", "features.columns", ["data"], { columns: ["price"] }),
      node("counts", "features.frequency", ["data"], { columns: ["months"] }),
      node("means", "features.target_encode", ["data"], { columns: ["plan"] }),
    );
    await crossValidate(context, { graph: modelOn(features, "model", "model.lightgbm", {}), stage: "train" }, AMPLE);
    const ensemble = singleModel(context, scoredModel(context, "model"));
    const solution = { ensemble, foldModels: await refit(context, ensemble) };
    const savedPredictions = async () => {
      await saveModel(context, solution);
      const [table, file] = [join(dataset.folder, "test.parquet"), folder.place("decisions")];
      const input = { model: folder.path(FILES.model), table, file, sandbox: sandboxPolicy(settings) };
      return readDecisions(file, (await scheduler.job("predict", [], input, AMPLE)).width).values;
    };
    const before = await savedPredictions();

    const files = readdirSync(folder.path(FILES.nodes), { recursive: true, withFileTypes: true });
    for (const file of files.filter((each) => each.isFile())) damage(join(file.parentPath, file.name));
    // A job on another run's cache makes the worker forget what it holds of this one.
    await fitted(await contextFor(CHURN), "other", "linear");

    expect(await savedPredictions()).toEqual(before);
    expect(ledger.all("notice").map(({ message }) => message)).toEqual([expect.stringContaining("computed again")]);
  });
});

describe("the queue", () => {
  function queueOfOne() {
    const [clock, ran] = [new StillClock(100), [] as Job[]];
    const run = async (job: Job) => {
      ran.push(job);
      clock.moment += 10;
    };
    return { queue: new JobQueue({ slots: 1, sharesDisk: true, run, close() {} }, clock), ran };
  }

  it("runs the most urgent job first, and gives each the time that is left when it starts", async () => {
    const { queue, ran } = queueOfOne();
    await Promise.all([
      queue.run({ kind: "fit" }, { priority: 3, deadline: 50 }),
      queue.run({ kind: "score" }, { priority: 0, deadline: 50 }),
    ]);
    expect(ran).toEqual([
      { kind: "score", seconds: 50 },
      { kind: "fit", seconds: 40 },
    ]);
  });

  it("does not start a job whose deadline passed while it waited", async () => {
    const { queue, ran } = queueOfOne();
    void queue.run({ kind: "score" }, { priority: 0, deadline: 50 });
    await expect(queue.run({ kind: "fit" }, { priority: 0, deadline: 5 })).rejects.toMatchObject({ cause: "timeout" });
    expect(ran).toHaveLength(1);
  });
});
