import { z } from "zod";
import { quoteAsData } from "../../competition/input-scan.js";
import { duration, figure } from "../../core/format.js";
import { sortBy } from "../../core/lists.js";
import { JobFailure } from "../../execution/jobs.js";
import { CATALOGUE } from "../../families/index.js";
import { SCRIPT_MODEL } from "../../families/roles.js";
import { shareable } from "../../guards/privacy.js";
import type { Message } from "../../llm/client.js";
import type { Reply } from "../../llm/llm.js";
import { fencedBlocks, parseReply } from "../../llm/reply.js";
import { patienceWith } from "../../search/iteration.js";
import { type Embed, memoryOf } from "../../search/memory.js";
import type { Explorer, Move, Position } from "../../search/search.js";
import { type GraphNode, isModel, upstream } from "../../solution/graph.js";
import { isScript, modelOf, patchSchema } from "../../solution/patches.js";
import { progressOf, pythonCallSchema, runPython } from "../analysis.js";
import { briefing, TERSE } from "../briefing.js";
import { converse, plainName, pythonBlock, situationOf, takesScripts, toolPrefix } from "../llm-author.js";
import { conversation, renderPrompt } from "../prompts.js";
import type { Run } from "../run.js";
import { callTool, toolCallSchema } from "./tools.js";

const LONGEST = { graph: 1600, params: 300, problem: 900, code: 9000, output: 1200 };
const MOST_MOVES = 3;
/** A script is written from the columns alone, so its prompt has more of them. */
const FOR_SCRIPTS = { ...TERSE, shown: 80, description: 1500, columns: 9000 };
/** A fold waits for a worker too, and a script that overruns is lost. */
const SCRIPT_SHARE = 0.3;

/** Undefined when the answer is that there is nothing to try. */
function readMoves({ text, cutOff, tokens }: Reply): Move | undefined {
  const last = fencedBlocks(text).findLast(({ language }) => language.startsWith("py"))?.body;
  const withCode = (patch: unknown) => {
    const { op, name = "" } = z.object({ op: z.string(), name: z.string().optional() }).safeParse(patch).data ?? {};
    if (op === "write_script") return { code: last, ...(patch as object), type: SCRIPT_MODEL };
    return op === "register_feature"
      ? { code: pythonBlock(text, plainName(name)) ?? last, ...(patch as object) }
      : patch;
  };
  const move = z.object({
    hypothesis: z
      .string()
      .min(1)
      .transform((line) => line.slice(0, 300)),
    patches: z.array(z.preprocess(withCode, patchSchema)).min(1).max(8),
  });
  const isList = parseReply(text, z.object({ moves: z.array(z.unknown()) })).ok;
  const result = parseReply(
    text,
    isList ? z.object({ moves: z.array(move) }) : move.transform((only) => ({ moves: [only] })),
  );
  if (!result.ok || cutOff) {
    const flaw = result.ok || cutOff ? "It was cut off. Think less, and send a shorter answer." : result.problem;
    return { hypothesis: "(an unreadable answer)", patches: [], tokens, flaw };
  }
  const moves = result.value.moves.slice(0, MOST_MOVES);
  const [first, ...others] = moves.map((each) => ({ ...each, tokens: Math.round(tokens / moves.length) }));
  return first && { ...first, others };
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
  return `${node.id}: ${node.type}(${node.inputs.join(", ")}) ${shown}`;
}

function graphValues({ settings, modeller }: Run, { graph, target, classes, seconds }: Position) {
  const model = modelOf(graph);
  const features = graph.filter(({ type }) => type.startsWith("features.")).reverse();
  const nodes = [model, ...sortBy(features, ({ id }) => Number(id !== target))];
  return {
    graph: quoteAsData(
      nodes.map((node) => nodeLine(node, node.id === target, settings.private)).join("\n"),
      LONGEST.graph,
    ),
    parentTime: duration(seconds.parent / modeller.context.budget.workers),
    mostMoves: MOST_MOVES,
    moveClass: classes[0],
    target,
    modelParams: Object.keys(CATALOGUE.get(model.type)?.params.shape ?? {}).join(", "),
  };
}

async function scriptValues(run: Run, position: Position) {
  const { context, publisher } = run.modeller;
  const { scheduler, budget, dataset } = context;
  const { graph, parent, seconds } = position;
  const coreSeconds = Math.min(patienceWith(context, position) * budget.workers, seconds.most);
  const values = {
    blendScore: figure(publisher.blend?.measure.score ?? parent.score ?? 0),
    members: Object.keys(publisher.blend?.members ?? {}).join(", "),
    scriptSeconds: Math.max(1, Math.round((SCRIPT_SHARE * coreSeconds) / dataset.folds.length)),
  };
  // Drafts that are asked for at once would otherwise have one prompt, and so much the same answer.
  if (!isScript(graph)) return { ...values, avoidsTrees: position.number % 4 === 0 };
  const code = String(modelOf(graph).params.code);
  const prints = /\bprint\(/.test(code) && !run.settings.private;
  if (prints) run.ledger.record({ type: "rows_shown" });
  const nodes = scheduler.check(upstream(graph, modelOf(graph).id), "predictions");
  const rehearsed = prints
    ? await scheduler.job("rehearse", nodes, {}, budget.urgently()).catch(JobFailure.ignore)
    : undefined;
  return {
    ...values,
    code: `\`\`\`python\n${code.slice(0, LONGEST.code)}\n\`\`\``,
    score: figure(parent.score ?? 0),
    output: rehearsed?.output.trim() && quoteAsData(rehearsed.output, LONGEST.output),
  };
}

export function llmExplorer(run: Run, canRunPython: boolean): Explorer {
  const { settings, library } = run;
  const threads = new Map<number, Message[]>();
  const embedder =
    ({ deadline }: Position): Embed =>
    (texts) =>
      run.clock.by(deadline, library.embed(texts));
  const memory = async (position: Position, query: string, tokens: number) => {
    const text = await memoryOf(position, query, embedder(position), tokens);
    return text && quoteAsData(text, 8 * tokens);
  };
  let wantsScripts = canRunPython && takesScripts(run);
  const writesScript = (number: number) => wantsScripts && number % 2 === 0;

  async function ask({ number, deadline }: Position, messages: Message[], repair: number): Promise<Reply | undefined> {
    const name = `${String(number).padStart(3, "0")}-${repair > 0 ? `repair-${repair}-` : ""}`;
    return converse(run, messages, {
      question: (calls) => ({
        stage: "improve",
        attempt: 1,
        prefix: name + toolPrefix(calls),
        isRepair: repair > 0,
        deadline,
      }),
      mostCalls: repair > 0 ? 0 : settings.search.toolCalls,
      call(text) {
        const [python, other] = [parseReply(text, pythonCallSchema), parseReply(text, toolCallSchema)];
        if (python.ok) return runPython(run, python.value.argument, text, deadline);
        return other.ok ? callTool(run, other.value) : undefined;
      },
    });
  }

  return {
    author: "llm",
    writesScript,
    async propose(position) {
      const { number, parent, target, classes, deadline } = position;
      const isWhole = writesScript(number) || isScript(position.graph);
      const messages = conversation(isWhole ? "improve/script" : "improve/prompt", {
        ...briefing(await situationOf(run, "improve"), isWhole ? FOR_SCRIPTS : TERSE),
        ...(isWhole ? await scriptValues(run, position) : graphValues(run, position)),
        ...(await progressOf(run, deadline)),
        memory: await memory(position, `${parent.hypothesis} ${classes[0]} ${target}`, settings.search.memoryTokens),
        hasWeb: settings.webSearch !== undefined,
      });
      threads.set(number, messages);
      const reply = await ask(position, messages, 0);
      if (!reply) return "stop";
      const move = readMoves(reply);
      if (!move && isWhole) wantsScripts = false;
      return move;
    },
    async repair(position, _, breakage, attempt) {
      if (breakage.cause === "repeat") run.llm?.noteRepeat("improve");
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
      const reply = await ask(position, messages, attempt);
      return reply && readMoves(reply);
    },
  };
}
