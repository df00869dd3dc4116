import { range, sum } from "es-toolkit/math";
import { describe, expect, it } from "vitest";
import { EXAMPLE_FOLDER } from "../../src/core/paths.js";
import type { Step } from "../../src/execution/search-step.js";
import type { SolveOptions } from "../../src/index.js";
import { estimateTokens } from "../../src/llm/usage.js";
import { firstRuling, secondRuling } from "../../src/search/gate.js";
import { memoryOf } from "../../src/search/memory.js";
import { carried } from "../../src/search/moves/transfer.js";
import { Tree } from "../../src/search/tree.js";
import { searchSettingsSchema } from "../../src/settings/search.js";
import { modelOn } from "../../src/solution/feature-set.js";
import { DATA, type GraphNode, node } from "../../src/solution/graph.js";
import { applyPatches, modelOf } from "../../src/solution/patches.js";
import { CHURN, competition, round } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { solveBriefly } from "../support/runs.js";
import { json, python, scriptedLlm } from "../support/scripted-llm.js";

const SETTINGS = searchSettingsSchema.parse(undefined);
const sigmas = (count: number) => ({ gain: count / 100, sigma: 0.01 });
const step = (id: string, parent: string | null, verdict: Step["verdict"], rest: Partial<Step> = {}): Step => ({
  ...{
    id,
    parent,
    verdict,
    author: "built-in",
    action: parent ? "improve" : "start",
    moveClass: parent ? "parameters" : null,
    target: null,
  },
  ...{
    hypothesis: id,
    patches: [],
    key: null,
    diff: [],
    reason: "",
    score: null,
    own: null,
    blend: null,
    repairs: [],
    tokens: 0,
    seconds: 0,
  },
  ...rest,
});

const withoutScripts = () => `${scratchFolder({ "config.yaml": "search: { drafts: 0 }" })}/config.yaml`;

describe("the gate", () => {
  it.each([
    [2.1, 0, 9, true],
    [-5, 2.1, 9, true],
    [1.5, 1.9, 9, undefined],
    [0.5, 1.9, 9, false],
    [9, 9, 1, false],
  ])("on %dσ alone, %dσ on the blend and %dσ of skill rules %s", (own, blend, skill, isAccepted) => {
    expect(firstRuling({ own: sigmas(own), blend: sigmas(blend), skill: sigmas(skill) }, SETTINGS)?.isAccepted).toBe(
      isAccepted,
    );
  });

  it("takes a draft from the quick model only for what it adds to the blend", () => {
    const ruling = (blend: number) =>
      firstRuling({ own: sigmas(9), blend: sigmas(blend), skill: sigmas(9) }, SETTINGS, true)?.isAccepted;
    expect([ruling(1.9), ruling(2.1)]).toEqual([false, true]);
  });

  it("wants both two wins of three and a pooled gain from a retest", () => {
    const ruling = (gains: number[], pooled: number) =>
      secondRuling({ gains, pooled: sigmas(pooled) }, SETTINGS).isAccepted;
    expect([ruling([1, 1, -1], 1.7), ruling([1, 1, 1], 1.5), ruling([9, -1, -1], 3)]).toEqual([true, false, false]);
  });
});

describe("the tree", () => {
  const selected = (steps: Step[], inFlight: string[] = []) =>
    new Tree(steps, SETTINGS, inFlight).select(() => true, 1)?.id;
  const starts = [step("a", null, "start"), step("b", null, "start")];

  it("visits the unvisited first, spreads work in flight, and then follows the rewards", () => {
    expect(selected(starts, ["a"])).toBe("b");
    expect(selected([...starts, step("a1", "a", "reverted"), step("b1", "b", "rejected")])).toBe("b");
    expect(selected([...starts, step("a1", "a", "accepted"), step("b1", "b", "rejected")])).toBe("a1");
  });

  it("gives a class that pays more turns, but not all of them", () => {
    const even = searchSettingsSchema.parse({ budgets: { features: 1, "model swap": 1 } });
    const steps = [...starts];
    for (const turn of range(40)) {
      const [moveClass] = new Tree(steps, even).classesByNeed();
      steps.push(step(`s${turn}`, "a", moveClass === "model swap" ? "accepted" : "rejected", { moveClass }));
    }
    const turns = (name: string) => steps.filter(({ moveClass }) => moveClass === name).length;
    expect([turns("model swap") > 2 * turns("pruning"), turns("pruning") >= 3]).toEqual([true, true]);
  });

  it("shares the turns by the classes' budgets while none pays", () => {
    const steps = [...starts];
    for (const turn of range(40)) {
      const [moveClass] = new Tree(steps, SETTINGS).classesByNeed();
      steps.push(step(`s${turn}`, "a", "rejected", { moveClass }));
    }
    const turns = (name: string) => steps.filter(({ moveClass }) => moveClass === name).length;
    expect([turns("features") > 1.5 * turns("pruning"), turns("pruning") >= 4]).toEqual([true, true]);
  });

  it("converges after so many targets without a gain", () => {
    const convergedAfter = (count: number) =>
      new Tree(
        [step("g", "a", "accepted", { own: sigmas(3) }), ...range(count).map((n) => step(`s${n}`, "a", "rejected"))],
        SETTINGS,
      ).hasConverged(0);
    expect([convergedAfter(23), convergedAfter(24)]).toEqual([false, true]);
  });

  it("owes tuning time from the sixth move with no gain, and none after a gain", () => {
    const misses = (count: number) => range(count).map((n) => step(`s${n}`, "a", "rejected", { seconds: 2 }));
    const owed = (steps: Step[]) => new Tree(steps, SETTINGS).tuningOwed(0);
    const gain = step("g", "a", "accepted", { own: sigmas(3) });
    expect([owed(misses(5)), owed(misses(7)), owed([...misses(7), gain])]).toEqual([0, 16, 0]);
  });

  it("is told to an LLM within a fixed budget, with the most similar step however old and far", async () => {
    const far = step("far", "b", "reverted", { hypothesis: "Use the tides.", reason: "No moon column." });
    const tree = new Tree(
      [
        ...starts,
        far,
        ...range(2000).map((n) =>
          step(`A long hypothesis, number ${n}, about nothing much.`, n % 2 ? "a" : "b", "rejected"),
        ),
      ],
      SETTINGS,
    );
    const embed = async (texts: readonly string[]) =>
      texts.map((text) => (text.includes("tides") ? Float32Array.of(1, 0) : Float32Array.of(0, 1)));
    const memory = await memoryOf({ tree, parent: step("a", null, "start"), evidence: [] }, "tides", embed, 300);
    expect(estimateTokens(memory)).toBeLessThanOrEqual(300);
    expect(memory).toContain("Use the tides. No moon column.");
  });
});

describe("a gain in one branch", () => {
  const frequency = (id: string, input = DATA.id) => node(id, "features.frequency", [input], { columns: [id] });
  const [a, b, c, keys] = ["a", "b", "c", "keys"].map((id) => frequency(id));
  const on = (outputs: string[], ...nodes: GraphNode[]) => modelOn({ nodes, outputs }, "m", "model.lightgbm", {});

  it("is carried to another with what feeds it, and takes out only what it took out at home", () => {
    const [before, after] = [on(["a", "b"], a, b), on(["a", "new"], a, keys, frequency("new", "keys"))];
    const other = on(["b", "c"], b, c);
    const patched = applyPatches(other, carried(before, after, other).patches);
    expect(modelOf(patched).inputs).toEqual(["c", "new"]);
    expect(patched.map(({ id }) => id).sort()).toEqual(["c", "data", "keys", "m", "new"]);
  });
});

describe("the search", () => {
  it("finds a planted interaction with no key, and carries it to a run that starts from its solution", async () => {
    const { folder } = competition({
      row(random) {
        const x = range(18).map(() => round(random.normal()));
        // The pair does nothing alone, so it ranks below the columns that the first round of ideas looks at.
        const y = sum(x.slice(0, 13)) + 1.5 * Number(x[16]) * Number(x[17]) + 0.3 * random.normal();
        return { ...Object.fromEntries(x.map((value, column) => [`x${column}`, value])), y: round(y) };
      },
      hidden: ["y"],
      description: "Scored by RMSE.",
      train: 600,
    });
    const options: SolveOptions = { folds: 3, models: ["linear"] };
    const { result, ledger, read } = await solveBriefly(folder, { ...options, iterations: 3 });
    const steps = read("improve/iterations.jsonl")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(steps).toContainEqual(
      expect.objectContaining({
        verdict: "accepted",
        hypothesis: expect.stringContaining("x1"),
        diff: expect.arrayContaining([expect.stringMatching(/"x1[67]","op":"\*","right":"x1[67]"/)]),
      }),
    );
    expect(result.search.accepted).toBeGreaterThan(0);
    expect(result.cvScore).toBeLessThan(
      0.8 *
        Math.min(
          ...ledger
            .scoredModels()
            .filter(({ stage }) => stage !== "improve")
            .map(({ score }) => score),
        ),
    );

    const again = await solveBriefly(folder, { ...options, from: `${result.runDir}/solution.json` });
    expect(again.result.cvScore).toBeLessThan(1.05 * Number(result.cvScore));
    expect(again.read("interventions.jsonl")).toContain("Started from");
  });

  it("and tuning make no more trials between them than --trials allows", async () => {
    const config = `${scratchFolder({ "config.yaml": "search: { handBack: { after: 1 } }" })}/config.yaml`;
    const { ledger } = await solveBriefly(competition(CHURN).folder, { config, trials: 4, iterations: 3, workers: 2 });
    expect(ledger.all("model_started").filter(({ id }) => id.includes("_trial_"))).toHaveLength(4);
  });

  it("takes an LLM through a draft, a failure, a repair, a gain, its tools and a recall from another branch", async () => {
    const { folder } = competition({
      ...CHURN,
      row(random) {
        const [a, b] = [round(random.normal()), round(random.normal())];
        return { a, b, left: a + 2 * Math.sin(9 * a + 7 * b) + 0.3 * random.normal() > 0 ? "yes" : "no" };
      },
    });
    const formula = (expression: string) => [
      { op: "add_node", node: { id: "wave", type: "features.formula", params: { name: "wave", expression } } },
    ];
    const broken = (n: number) =>
      json({
        hypothesis: "Code it.",
        patches: [{ op: "register_feature", name: "oops", columns: ["a"], outputs: { oops: "number" } }],
      }) + python(`def build(*_):\n    return ${n} / 0`);
    const llm = await scriptedLlm({
      improve: [
        json({ tool: "read_file", argument: "run/../.env" }),
        json({ tool: "list_directory", argument: "run" }),
        json({
          hypothesis: "A forest differs.",
          patches: [{ op: "add_node", node: { id: "forest", type: "model.extra_trees", params: { rounds: 20 } } }],
        }),
        json({ hypothesis: "The label follows a tide.", patches: formula("sine(9 * a + 7 * b)") }),
        json({ hypothesis: "The label follows a tide.", patches: formula("sin(9 * a + 7 * b)") }),
        json({ tool: "web_search", argument: "tides" }),
        ...range(4).map(broken),
        json({ hypothesis: "Seeds.", patches: [{ op: "bag_node", seeds: 2 }] }),
      ],
    });
    const { result, ledger } = await solveBriefly(
      folder,
      { iterations: 4, parallelism: 1, hint: "Think of the moon.", config: withoutScripts() },
      llm.env,
    );

    const steps = ledger
      .all("search_step")
      .map((event) => event.step)
      .filter(({ author }) => author === "llm");
    expect(steps.map(({ action, verdict, repairs }) => [action, verdict, repairs.length])).toEqual([
      ["draft", expect.stringMatching(/accepted|rejected/), 0],
      ["debug", "accepted", 1],
      ["debug", "reverted", 3],
      ["improve", "bagged", 0],
    ]);
    const prompts = llm.prompts("improve");
    expect(prompts[0]).toContain("The user says: Think of the moon.");
    expect(prompts[2]).toMatch(/There is no such file[\s\S]*info\.log[\s\S]*No tool calls are left/);
    expect(prompts[2]).not.toMatch(/parquet|submission\//);
    expect(prompts[6]).toContain("Web search is off.");
    expect(prompts[7]).toContain("ZeroDivisionError");
    expect(prompts.at(-1)).toMatch(/Similar, from other branches:\n- /);
    expect(result.status).toBe("finished");
  });

  it("needs under 60,000 tokens for 20 iterations of an LLM on the example", async () => {
    const hypothesis =
      "People who paid more for each place on their ticket were nearer the boats, which the fare alone hides.";
    const reply = (n: number) =>
      json({
        hypothesis,
        patches: [
          {
            op: "add_node",
            node: {
              id: `f${n}`,
              type: "features.formula",
              params: { name: `f${n}`, expression: `Fare / (groupCount(Ticket) + ${n})` },
            },
          },
        ],
      });
    const llm = await scriptedLlm({ improve: range(20).map(reply) });
    // A low bar keeps many moves, so the graph in the prompt grows.
    const config = `${scratchFolder({ "config.yaml": "search: { patience: 1, sigmas: 0.1, drafts: 0 }" })}/config.yaml`;
    const { ledger } = await solveBriefly(
      EXAMPLE_FOLDER,
      { knowledge: "knowledge", config, time: 300, models: ["linear"] },
      { ...llm.env, FOLDWISE_ITERATIONS: "" },
    );
    expect(ledger.all("search_step").filter((event) => event.step.author === "llm")).toHaveLength(20);
    const tokens = sum(llm.prompts("improve").map((prompt, n) => estimateTokens(prompt + reply(n))));
    expect(tokens).toBeLessThan(60_000);
  });
});
