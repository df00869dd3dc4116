import { execFile } from "node:child_process";
import { once } from "node:events";
import { chmodSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { requireGpu } from "../../src/execution/gpu.js";
import { installedPython } from "../../src/execution/python-environment.js";
import { CHURN, competition, csv } from "../support/competitions.js";
import { useContexts } from "../support/context.js";
import { scratchFolder } from "../support/folders.js";
import { cli, opened, setVariables } from "../support/runs.js";
import { submittedAndLoaded } from "../support/saved-model.js";
import { sales } from "../support/series.js";

/** A PATH on which nvidia-smi prints this, and exits so. */
function withDriver(output: string, status: number): string {
  const folder = scratchFolder({ "nvidia-smi": `#!/bin/sh\necho "${output}"\nexit ${status}\n` });
  chmodSync(join(folder, "nvidia-smi"), 0o755);
  return folder;
}

describe("--gpu", () => {
  it.each([
    ["no driver", () => scratchFolder()],
    ["a driver and no card", () => withDriver("No devices found.", 6)],
  ])("with %s is refused before anything is installed", async (_, path) => {
    const env = { PATH: path(), FOLDWISE_CACHE: scratchFolder() };
    const { status, json } = await cli([competition(CHURN).folder, "--gpu", "--json"], { env });
    expect([status, json().error.code]).toEqual([2, "GPU_NOT_FOUND"]);
  });

  it("is accepted where the driver lists a card", async () => {
    setVariables({ PATH: withDriver("GPU 0: NVIDIA L4 (UUID: GPU-0)", 0) });
    await expect(requireGpu()).resolves.toBeUndefined();
  });

  it("is refused beside --ray", async () => {
    const { stderr } = await cli([competition(CHURN).folder, "--gpu", "--ray", "127.0.0.1:1"]);
    expect(stderr).toContain("--gpu is for this machine");
  });
});

it("says what can be installed", async () => {
  const { status, stderr } = await cli(["install", "torch"]);
  expect([status, stderr]).toEqual([2, expect.stringContaining("`install deep` adds PyTorch")]);
});

/** The real architecture at a toy size, with random weights. It learns nothing, so no test asks for a score. */
const CHECKPOINTS = `
import os, sys, torch
from tabicl._model.tabicl import TabICL
os.mkdir(sys.argv[1])
small = dict(embed_dim=16, col_num_blocks=1, col_nhead=2, col_num_inds=8, row_num_blocks=1, row_nhead=2, icl_num_blocks=1, icl_nhead=2)
for kind, classes in (("classifier", 10), ("regressor", 0)):
    config = small | {"max_classes": classes}
    weights = {name: each + 0.1 * torch.randn_like(each) for name, each in TabICL(**config).state_dict().items()}
    torch.save({"config": config, "state_dict": weights}, f"{sys.argv[1]}/tabicl-{kind}-v2-20260212.ckpt")
`;

const python = await installedPython({ interpreter: process.env.FOLDWISE_PYTHON, extras: ["deep"] });

describe.runIf(python)("a pretrained model", { timeout: 300_000 }, () => {
  const flags = ["--models", "tabicl", "--time", "200", "--json"];

  const weights = join(tmpdir(), `foldwise-weights-${process.pid}`);
  const contextFor = useContexts(weights);
  beforeAll(() => promisify(execFile)(python ?? "", ["-c", CHECKPOINTS, weights]));
  afterAll(() => rmSync(weights, { recursive: true }));

  it("joins a run, from the user's folder of weights", async () => {
    const { ledger } = opened((await cli([competition(CHURN).folder, ...flags, "--pretrained", weights])).json());
    expect(ledger.scoredModels().map(({ id }) => id)).toContain("tabicl");
  });

  it.each([
    ["classes", CHURN, {}],
    ["a number", { row: CHURN.row, hidden: ["price"] }, { target: "price", metric: "rmse" }],
  ])("predicts %s the same once saved", async (_, recipe, settings) => {
    const { submitted, loaded } = await submittedAndLoaded(await contextFor(recipe, settings), "tabicl");
    expect(new Set(submitted).size).toBeGreaterThan(50);
    expect(loaded).toEqual(submitted.map((value) => expect.closeTo(value, 4)));
  });

  it("is left out with one warning when the hub refuses its weights", async () => {
    const hub = createServer((_, response) => response.writeHead(403).end()).listen(0, "127.0.0.1");
    onTestFinished(() => void hub.close());
    await once(hub, "listening");
    const env = { HF_ENDPOINT: `http://127.0.0.1:${(hub.address() as AddressInfo).port}`, HF_HOME: scratchFolder() };
    const warnings = [expect.stringContaining("could not be downloaded")];

    expect((await cli(["install", "deep", "--json"], { env })).json()).toMatchObject({
      families: ["deepfm", "multitask"],
      warnings: [...warnings, ...warnings],
    });
    expect((await cli([competition(CHURN).folder, ...flags], { env })).json()).toMatchObject({
      status: "finished",
      warnings,
    });
  });

  it("names the file that a folder of weights lacks", async () => {
    const { json } = await cli([competition(CHURN).folder, ...flags, "--pretrained", scratchFolder()]);
    expect(json().error.message).toContain("has no tabicl-classifier");
  });
});

const withChronos = await installedPython({ interpreter: process.env.FOLDWISE_PYTHON, extras: ["chronos"] });
const TINY =
  "import sys, huggingface_hub as hub; hub.snapshot_download('amazon/chronos-bolt-tiny', local_dir=sys.argv[1])";

describe.runIf(withChronos)("a pretrained forecaster", { timeout: 300_000 }, () => {
  const flags = () => [
    join(scratchFolder({ "sales.csv": csv(sales(140)) }), "sales.csv"),
    ...["--target", "sales", "--horizon", "14", "--models", "chronos", "--time", "200", "--json"],
  ];

  it("beats the last value, here with the smallest weights of its kind", async () => {
    const weights = scratchFolder();
    await promisify(execFile)(withChronos ?? "", ["-c", TINY, join(weights, "chronos-2")]);
    const { ledger } = opened((await cli([...flags(), "--pretrained", weights])).json());
    const scores = Object.fromEntries(ledger.scoredModels().map(({ id, score }) => [id, score]));
    expect(scores.chronos).toBeLessThan((scores.last_value ?? 0) / 2);
  });

  it("is left out with one warning when its weights cannot be had", async () => {
    const env = { HF_HUB_OFFLINE: "1", HF_HOME: scratchFolder() };
    expect((await cli(flags(), { env })).json()).toMatchObject({
      status: "finished",
      warnings: [expect.stringContaining("could not be downloaded")],
    });
  });
});
