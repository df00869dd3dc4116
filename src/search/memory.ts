import { range, sum } from "es-toolkit/math";
import { figure, oneLine, percent } from "../core/format.js";
import { at, sortBy } from "../core/lists.js";
import type { Step } from "../execution/search-step.js";
import { estimateTokens } from "../llm/usage.js";
import { differenceText } from "../training/comparison.js";
import type { Position } from "./search.js";

/** Unit vectors for some texts, or undefined when there is no embedder. */
export type Embed = (texts: readonly string[]) => Promise<Float32Array[] | undefined>;

const RECENT = 10;
const RECALLED = 3;

const cut = (text: string, length: number): string =>
  oneLine(text.length > length ? `${text.slice(0, length)}…` : text);
const outcomeOf = ({ verdict, own }: Step): string => `${verdict}${own ? `, gain ${differenceText(own)}` : ""}`;
const insightOf = (step: Step): string =>
  `${step.hypothesis} ${step.verdict === "reverted" ? step.reason : (step.repairs[0] ?? "")}`.trim();

const inFull = (step: Step): string =>
  `${cut(step.hypothesis, 120)} [${outcomeOf(step)}${step.score === null ? "" : `, score ${figure(step.score)}`}] ${cut(step.reason, 110)}`;
const inBrief = (step: Step): string => `${cut(step.hypothesis, 60)} [${outcomeOf(step)}]`;

/** The steps most like `query`; with no embedder, the latest that were accepted or broke. */
async function recall(steps: readonly Step[], query: string, embed: Embed): Promise<Step[]> {
  if (steps.length === 0) return [];
  const [wanted, ...vectors] = (await embed([query, ...steps.map(insightOf)])) ?? [];
  if (!wanted)
    return steps.filter(({ verdict, repairs }) => verdict !== "rejected" || repairs.length > 0).slice(-RECALLED);
  const likeness = (index: number) =>
    sum(range(wanted.length).map((axis) => at(wanted, axis) * at(at(vectors, index), axis)));
  return sortBy([...steps.entries()], ([index]) => -likeness(index))
    .slice(0, RECALLED)
    .map(([, step]) => step);
}

/** What an LLM is told of the tree. The sections take turns to add a line, so it fits `tokens` however large that is. */
export async function memoryOf(
  { tree, parent, evidence }: Pick<Position, "tree" | "parent" | "evidence">,
  query: string,
  embed: Embed,
  tokens: number,
  part: "all" | "recall" = "all",
): Promise<string> {
  const moves = tree.steps.filter(({ action }) => action !== "start");
  const siblings = tree.childrenOf(parent.id);
  const distant = moves.filter((step) => !siblings.includes(step) && !tree.pathTo(parent).includes(step));
  const sections = Object.entries({
    "How this graph came about": [inFull(parent)],
    "Already tried from it": siblings.toReversed().map(inFull),
    "Rise in the baseline model's loss without each node's own columns (removing a node also removes those made from it)":
      evidence.map(({ node, share }) => `${node} ${percent(share, 1)}`),
    "Similar, from other branches": (await recall(distant, query, embed)).map(
      (step) => `${cut(insightOf(step), 220)} [${outcomeOf(step)}]`,
    ),
    "Latest outcomes": moves
      .slice(-RECENT)
      .toReversed()
      .filter((step) => !siblings.includes(step))
      .map(inBrief),
  })
    .filter(([title]) => part === "all" || title.startsWith("Similar"))
    .map(([title, lines]) => ({ title, lines, shown: [] as string[] }));

  const text = () =>
    sections.flatMap(({ title, shown }) => (shown.length > 0 ? [`${title}:`, ...shown] : [])).join("\n");
  for (const turn of range(RECENT)) {
    for (const { lines, shown } of sections.filter((section) => turn < section.lines.length)) {
      shown.push(`- ${lines[turn]}`);
      if (estimateTokens(text()) > tokens) shown.pop();
    }
  }
  return text();
}
