import { sum } from "es-toolkit/math";
import { count, duration, percent } from "../../core/format.js";
import type { Usage } from "../../llm/usage.js";
import { ideasOf } from "../account.js";
import { type RunRecord, usageOf } from "../record.js";
import { type Section, section } from "./section.js";

/** Only what had a part in the run: the ideas that were kept, and the excerpts that an LLM was shown. */
export function knowledge({ ledger }: RunRecord): Section {
  const kept = ideasOf(ledger).flatMap(({ source, verdict, name }) =>
    source && verdict === "kept" ? [["the feature", source, name]] : [],
  );
  const retrieved = ledger.all("llm_called").length > 0 ? ledger.all("knowledge_retrieved") : [];
  const shown = retrieved.flatMap(({ topic, excerpts }) =>
    excerpts.map(({ source, text }) => [`the LLM, in ${topic}`, source, `${text.slice(0, 120)}…`]),
  );
  return section("Knowledge used", { header: ["for", "source", "what"], rows: [...kept, ...shown] });
}

export function stages(record: RunRecord): Section {
  const { ledger } = record;
  const finished = ledger.all("stage_finished");
  if (ledger.all("runs_blended").length > 0) return section("Stages");
  const total = usageOf(record);
  const hasLlm = ledger.all("llm_called").length > 0;
  const hasCost = total.cost !== undefined;
  const spent = ({ input, output, cost = 0 }: Usage) =>
    hasLlm ? [count(input), count(output), ...(hasCost ? [cost.toFixed(4)] : [])] : [];
  const busy = sum(ledger.all("run_finished").map(({ busySeconds }) => busySeconds));
  const workers = ledger.all("run_started")[0]?.workers ?? 1;
  return section(
    "Stages",
    {
      header: [
        "stage",
        "attempts",
        "time",
        ...(hasLlm ? ["tokens in", "tokens out"] : []),
        ...(hasCost ? ["cost"] : []),
        "verdict",
      ],
      rows: [
        ...finished.map(({ stage, attempts, seconds, problems }) => [
          stage,
          attempts,
          duration(seconds),
          ...spent(usageOf(record, stage)),
          problems.length > 0 ? "went on with problems" : "passed",
        ]),
        ["total", sum(finished.map(({ attempts }) => attempts)), duration(ledger.now()), ...spent(total), ""],
      ],
    },
    {
      bullets: finished.flatMap(({ stage, problems }) =>
        problems.map(({ subject, message }) => `${stage}, ${subject}: ${message.slice(0, 300)}`),
      ),
    },
    busy > 0 && `Workers: ${workers}, busy for ${percent(busy / workers / ledger.now())} of the run.`,
    { bullets: ledger.all("notice").map(({ message }) => message) },
  );
}
