import { z } from "zod";
import { quoteAsData } from "../../competition/input-scan.js";
import { sortBy } from "../../core/lists.js";
import { CATALOGUE } from "../../families/index.js";
import { shareable } from "../../guards/privacy.js";
import type { Message } from "../../llm/client.js";
import type { Reply } from "../../llm/llm.js";
import { fencedBlocks, parseReply } from "../../llm/reply.js";
import { type Embed, memoryOf } from "../../search/memory.js";
import type { Explorer, Move, Position } from "../../search/search.js";
import { DATA, type GraphNode, isModel } from "../../solution/graph.js";
import { modelOf, patchSchema } from "../../solution/patches.js";
import { briefing, TERSE } from "../briefing.js";
import { situationOf } from "../llm-author.js";
import { conversation, renderPrompt } from "../prompts.js";
import type { Run } from "../run.js";
import { callTool, toolCallSchema } from "./tools.js";

const LONGEST = { graph: 1600, params: 300, result: 6000, problem: 900 };

function readMove({ text, cutOff, tokens }: Reply): Move {
  const code = fencedBlocks(text).findLast(({ language }) => language.startsWith("py"))?.body;
  const withCode = (patch: unknown) =>
    typeof patch === "object" && patch && "op" in patch && patch.op === "register_feature" ? { code, ...patch } : patch;
  const result = parseReply(
    text,
    z.object({ hypothesis: z.string().min(1), patches: z.array(z.preprocess(withCode, patchSchema)).min(1).max(8) }),
  );
  if (result.ok && !cutOff)
    return { hypothesis: result.value.hypothesis.slice(0, 300), patches: result.value.patches, tokens };
  return {
    hypothesis: "(an unreadable answer)",
    patches: [],
    tokens,
    flaw: result.ok || cutOff ? "It was cut off. Think less, and send a shorter answer." : result.problem,
  };
}

/** Lists are given by their length, so that every node fits. */
const briefly = (params: GraphNode["params"]): string =>
  Object.entries(params)
    .map(([name, value]) =>
      Array.isArray(value) ? `${value.length} ${name}` : `${name}=${JSON.stringify(value).slice(0, 60)}`,
    )
    .join(", ");

/** A node's params may hold words and cut points taken from the cells, so a private run shows only the model's. */
function nodeLine(node: GraphNode, isTarget: boolean, isPrivate: boolean): string {
  const { code: _code, name: _name, ...params } = node.params;
  const isHidden = isPrivate && !isModel(node);
  const told = isModel(node) || isTarget ? JSON.stringify(params).slice(0, LONGEST.params) : briefly(params);
  const shown = isHidden ? "" : told;
  return `${node.id}: ${node.type}(${node.inputs.filter((id) => id !== DATA.id).join(", ")}) ${shown}`;
}

export function llmExplorer(run: Run): Explorer {
  const { settings, library, llm } = run;
  const threads = new Map<number, Message[]>();
  const embedder =
    ({ deadline }: Position): Embed =>
    (texts) =>
      run.clock.by(deadline, library.embed(texts));
  const memory = async (position: Position, query: string, tokens: number) => {
    const text = await memoryOf(position, query, embedder(position), tokens);
    return text && quoteAsData(text, 8 * tokens);
  };

  /** Asks until the answer is no tool call. Every request of an iteration has a name of its own, for replay. */
  async function converse(
    { number, deadline }: Position,
    messages: Message[],
    repair: number,
  ): Promise<Move | undefined> {
    let tokens = 0;
    for (let calls = 0; ; calls++) {
      const prefix = `${String(number).padStart(3, "0")}-${repair > 0 ? `repair-${repair}-` : ""}${calls > 0 ? `tool-${calls}-` : ""}`;
      const reply = await llm?.ask({
        stage: "improve",
        attempt: 1,
        prefix,
        messages,
        isRepair: repair > 0,
        deadline,
      });
      if (!reply) return undefined;
      tokens += reply.tokens;
      messages.push({ role: "assistant", content: reply.text.slice(0, LONGEST.result) || "(nothing)" });
      const call = parseReply(reply.text, toolCallSchema);
      const callsLeft = repair > 0 ? 0 : settings.search.toolCalls - calls;
      if (!call.ok || callsLeft === 0) return readMove({ ...reply, tokens });
      const result = quoteAsData((await run.clock.by(deadline, callTool(run, call.value))) ?? "", LONGEST.result);
      messages.push({
        role: "user",
        content: renderPrompt("improve/tool-result", { result, callsLeft: callsLeft - 1 }),
      });
    }
  }

  return {
    author: "llm",
    async propose(position) {
      const { graph, parent, target, classes } = position;
      const model = modelOf(graph);
      const features = graph.filter(({ type }) => type.startsWith("features.")).reverse();
      const nodes = [model, ...sortBy(features, ({ id }) => Number(id !== target))];
      const messages = conversation("improve/prompt", {
        ...briefing(await situationOf(run, "improve"), TERSE),
        graph: quoteAsData(
          nodes.map((node) => nodeLine(node, node.id === target, settings.private)).join("\n"),
          LONGEST.graph,
        ),
        memory: await memory(position, `${parent.hypothesis} ${classes[0]} ${target}`, settings.search.memoryTokens),
        moveClass: classes[0],
        target,
        modelParams: Object.keys(CATALOGUE.get(model.type)?.params.shape ?? {}).join(", "),
        toolCalls: settings.search.toolCalls,
        hasWeb: settings.webSearch !== undefined,
      });
      threads.set(position.number, messages);
      return (await converse(position, messages, 0)) ?? "stop";
    },
    async repair(position, _, breakage, attempt) {
      const thread = threads.get(position.number) ?? [];
      const problem = shareable(breakage, settings.private);
      const similar = await memoryOf(position, problem, embedder(position), settings.search.memoryTokens, "recall");
      const content = renderPrompt("improve/repair", {
        problem: quoteAsData(problem, LONGEST.problem),
        memory: similar && quoteAsData(similar, 1000),
      });
      // Earlier failures and tool results are left out, so that a repair costs little more than the first request.
      const messages: Message[] = [...thread.slice(0, 2), ...thread.slice(-1), { role: "user", content }];
      threads.set(position.number, messages);
      return converse(position, messages, attempt);
    },
  };
}
