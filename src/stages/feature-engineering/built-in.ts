import type { Idea } from "../../features/idea.js";
import { node } from "../../solution/graph.js";
import { builtIn } from "../stage.js";

/** An idea that failed, for want of memory say, comes back on the leading half of its columns. */
function halved(failed: Idea, attempt: number): Idea {
  const rename = (id: string) => (failed.nodes.some((each) => each.id === id) ? `${id}_${attempt}` : id);
  const cut = (value: unknown) =>
    Array.isArray(value) ? value.slice(0, Math.ceil(value.length / 2 ** (attempt - 1))) : value;
  return {
    ...failed,
    nodes: failed.nodes.map(({ id, type, inputs, params }) =>
      node(
        rename(id),
        type,
        inputs.map(rename),
        Object.fromEntries(Object.entries(params).map(([name, value]) => [name, cut(value)])),
      ),
    ),
    outputs: failed.outputs.map(rename),
    categories: failed.categories?.map(rename),
    wide: failed.wide?.map(rename),
  };
}

export const builtInFeatures = builtIn<Idea[]>(async ({ run, attempt, feedback }) => {
  const ideas = await run.modeller.firstIdeas;
  if (attempt === 1) return ideas;
  // A recipe that makes no valid graph would not do so on fewer columns either.
  const failed = feedback.filter(({ cause }) => cause !== "invalid" && cause !== "leak").map(({ subject }) => subject);
  const retries = ideas.filter(({ name }) => failed.includes(name)).map((each) => halved(each, attempt));
  return retries.length > 0 ? retries : undefined;
});
