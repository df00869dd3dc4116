import { httpError, type LlmRequest, type LlmResponse, startLlmServer } from "./llm-server.js";

const JOBS = {
  eda: "explore the data",
  judge: "judge an exploration",
  features: "propose features",
  train: "add models",
  tune: "set search spaces",
  improve: "improve this graph",
  draft: "write a script",
  rewrite: "improve this script",
  report: "write the report",
};
type Job = keyof typeof JOBS;

export const json = (value: unknown): string => `\n\`\`\`json\n${JSON.stringify(value)}\n\`\`\`\n`;
export const python = (code: string, name = ""): string => `\n\`\`\`python ${name}\n${code}\n\`\`\`\n`;

const jobOf = ({ prompt }: LlmRequest) =>
  (Object.keys(JOBS) as Job[]).find((job) => prompt.includes(`# Your job: ${JOBS[job]}`));

/** A server with a list of responses for each kind of prompt. It refuses a prompt whose list has run out. */
export async function scriptedLlm(script: Partial<Record<Job, (LlmResponse | ((prompt: string) => LlmResponse))[]>>) {
  const server = await startLlmServer((request) => {
    const next = script[jobOf(request) as Job]?.shift() ?? httpError(400, "The script ran out.");
    return typeof next === "function" ? next(request.prompt) : next;
  });
  const requests = (job?: Job) => server.requests.filter((request) => job === undefined || jobOf(request) === job);
  return {
    env: { LLM_BASE_URL: server.url },
    requests,
    prompts: (job?: Job) => requests(job).map(({ prompt }) => prompt),
  };
}
