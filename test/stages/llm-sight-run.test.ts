import { readFileSync } from "node:fs";
import { join } from "node:path";
import { range } from "es-toolkit/math";
import { describe, expect, it } from "vitest";
import { predict } from "../../src/index.js";
import { CHURN, competition, round } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { retrained, solveBriefly } from "../support/runs.js";
import { json, python, scriptedLlm } from "../support/scripted-llm.js";

const runPython = (argument: string) => json({ tool: "run_python", argument });
const formula = (name: string, expression: string) => ({ name, hypothesis: "h", formulas: { [name]: expression } });
const addFormula = (name: string, expression: string) => ({
  hypothesis: name,
  patches: [{ op: "add_node", node: { id: name, type: "features.formula", params: { name, expression } } }],
});

describe("an LLM that looks at the data", () => {
  it("sees two thirds of the rows with their predictions, and gains nothing by learning them by heart", async () => {
    const { folder } = competition({
      ...CHURN,
      row: (random) => ({
        x: random.uniform().toFixed(7),
        z: round(random.normal()),
        left: random.pick(["yes", "no"]),
      }),
      train: 600,
    });
    const byHeart = (prompt: string) =>
      json({
        ideas: [
          { name: "recall", hypothesis: "h", code: { columns: ["x"], outputs: { recall: "number" } } },
          formula("idle", "z * 0"),
        ],
      }) +
      python(
        `SEEN = ${/ones (\[[\d, ]+\])/.exec(prompt)?.[1]}
def build(train_df, target_df, ctx):
    return pd.DataFrame({"recall": (target_df["x"] * 1e7).round().isin(SEEN).astype(float)})`,
        "recall",
      );
    const llm = await scriptedLlm({
      features: [
        runPython(`print("rows", len(df), "within", df["prediction"].between(0, 1).all())
print("ones", (df.loc[df["left"] == 1, "x"] * 1e7).round().astype(int).tolist())`),
        byHeart,
        json({ ideas: [] }),
      ],
    });
    const { result, ledger } = await solveBriefly(folder, {}, llm.env);

    const [first, second, third] = llm.prompts("features");
    expect(first).toMatch(/are left for this stage.*Cross-validating the baseline takes/);
    expect(second).toContain("rows 400 within True");
    expect(ledger.all("idea_judged").find(({ name }) => name === "recall")?.verdict).toBe("refused");
    expect(third).toMatch(/recall[\s\S]*kept aside[\s\S]*idle[\s\S]*It was not kept/);
    expect(result.cvScore).toBeLessThan(0.62);
  });

  it("is shown nothing in a private run", async () => {
    const llm = await scriptedLlm({ features: [runPython("print(df)"), json({ ideas: [] })] });
    await solveBriefly(competition(CHURN).folder, { private: true }, llm.env);
    const [first, second] = llm.prompts("features");
    expect(first).not.toContain("run_python");
    expect(second).toContain("run_python is off");
  });
});

describe("the LLM's search", () => {
  const waves = () =>
    competition({
      row(random) {
        const [a, b] = [round(random.normal()), round(random.normal())];
        const unit = random.pick(["m", "km"]);
        return { a, b, unit, y: round(100 + Math.sin(9 * a + 7 * b) * (unit === "m" ? 1 : 2) + 0.4 * random.normal()) };
      },
      hidden: ["y"],
    });
  const code = (scale: string) => `def fit(X, y, ctx):
    print("units", sorted(X["unit"].unique()))
    return y.mean()

def predict(model, X, ctx):
    return model + np.sin(9 * X["a"] + 7 * X["b"]) * ${scale}`;
  const script = (scale: string) =>
    json({ hypothesis: "A wave.", patches: [{ op: "write_script" }] }) + python(code(scale));
  const withOneDraft = () => ({
    parallelism: 1,
    metric: "rmse",
    config: join(scratchFolder({ "config.yaml": "search: { drafts: 1 }" }), "config.yaml"),
  });

  it("drafts, debugs and improves a script, which predict and export carry", async () => {
    const { folder } = waves();
    const llm = await scriptedLlm({
      improve: [
        json({ moves: [addFormula("sum", "a + b"), addFormula("gap", "a - b")] }),
        json(addFormula("product", "a * b")),
      ],
      draft: [script('X["nope"]'), script("0.7")],
      rewrite: [script('np.where(X["unit"] == "m", 1, 2)')],
    });
    const { result, ledger, read, submitted } = await solveBriefly(
      folder,
      { iterations: 4, ...withOneDraft() },
      llm.env,
    );

    const steps = ledger.all("search_step").flatMap(({ step }) => (step.author === "llm" ? [step] : []));
    expect(steps.map(({ hypothesis }) => hypothesis).sort()).toEqual(["A wave.", "A wave.", "gap", "product", "sum"]);
    expect(llm.prompts("draft")[1]).toContain("KeyError: 'nope'");
    expect(llm.prompts("rewrite")[0]).toMatch(/\* 0\.7[\s\S]*It scores 0\.\d+[\s\S]*units \['km', 'm'\]/);
    expect(steps.at(-1)).toMatchObject({ action: "improve", verdict: "accepted" });
    expect(result.cvScore).toBeLessThan(0.45);

    const out = join(scratchFolder(), "out.csv");
    await predict(result.runDir, join(folder, "test.csv"), { out });
    expect(readFileSync(out, "utf8")).toBe(read("submission/submission.csv"));
    const again = await retrained(result.runDir, folder, "script");
    for (const [row, { y }] of submitted().entries()) expect(Number(again[row]?.y)).toBeCloseTo(Number(y), 3);
  });

  it("goes on from a script of the train stage, and asks for no more once the LLM declines", async () => {
    const llm = await scriptedLlm({
      train: [
        json({ models: [{ name: "wave", hypothesis: "h", type: "model.script" }] }) + python(code("0.7"), "wave"),
      ],
      improve: range(4).map((power) => json(addFormula(`power_${power}`, `a ** ${power + 2}`))),
      rewrite: [script('np.where(X["unit"] == "m", 1, 2)'), json({ moves: [] })],
    });
    const { result } = await solveBriefly(waves().folder, { iterations: 5, ...withOneDraft() }, llm.env);

    expect(llm.prompts("draft")).toEqual([]);
    expect(llm.prompts("rewrite").map((prompt) => prompt.includes("* 0.7"))).toEqual([true, false]);
    expect(llm.prompts("improve")).toHaveLength(4);
    expect(result.cvScore).toBeLessThan(0.45);
  });

  it("stops asking a model that repeats itself", async () => {
    const same = range(80).map(() => json(addFormula("twice", "price * 2")));
    const llm = await scriptedLlm({ improve: [...same], draft: [...same] });
    const { result } = await solveBriefly(competition(CHURN).folder, { iterations: 20, parallelism: 1 }, llm.env);
    expect(llm.prompts("improve").length + llm.prompts("draft").length).toBeLessThanOrEqual(4);
    expect(result.warnings.join()).toContain("kept repeating itself");
  });
});
