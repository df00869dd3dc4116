import { Search } from "../../search/search.js";
import type { Modeller } from "../modeller.js";
import { type Author, type Brief, builtIn, defineStage } from "../stage.js";
import { builtInExplorer } from "./built-in.js";
import { llmExplorer } from "./llm.js";

/** The authors' moves come one at a time, so the plan is only how many each may make; null for no limit. */
type Iterations = number | null;

const LLM_ITERATIONS = 20;

const planOf = ({ run, attempt }: Brief, usual: Iterations) =>
  attempt > 1 || run.settings.iterations === 0 ? undefined : (run.settings.iterations ?? usual);

const builtInImprove = builtIn((brief) => planOf(brief, null));

const llmImprove: Author<Iterations> = {
  name: "llm",
  isAvailable: ({ llm }) => llm?.isAvailable ?? false,
  propose: (brief) => planOf(brief, LLM_ITERATIONS),
};

/** Both authors grow one tree. */
const searches = new WeakMap<Modeller, Search>();

export const improve = defineStage({
  name: "improve",
  authors: [builtInImprove, llmImprove],
  async run(iterations, { run, author }) {
    const { modeller } = run;
    const given = await modeller.given;
    const search = searches.get(modeller) ?? new Search(modeller, given);
    searches.set(modeller, search);
    const explorer = author === "llm" ? llmExplorer(run, await modeller.canRunPython()) : builtInExplorer(modeller);
    await search.explore(explorer, iterations ?? Infinity);
    const own = search.steps.filter((step) => step.author === author && step.action !== "start");
    return { iterations: own.length, reverted: own.filter(({ verdict }) => verdict === "reverted").length };
  },
  // Each candidate has had its own repairs, so there is no second attempt: this only marks the stage.
  validate: ({ iterations, reverted }) =>
    iterations > 0 && reverted === iterations
      ? [{ subject: "the search", cause: "broken", message: "Every candidate broke and was reverted." }]
      : [],
  conclude: async ({ modeller }) => void (await modeller.choose()),
});
