import { expect, test } from "vitest";
import { z } from "zod";
import { fencedBlocks, parseReply } from "../../src/llm/reply.js";

const plan = z.object({ ideas: z.array(z.object({ name: z.string() })) });
const PLAN = '{"ideas": [{"name": "deck"}]}';
const fence = (info: string, body: string) => `\`\`\`${info}\n${body}\n\`\`\``;

test.each([
  ["bare", PLAN],
  ["in a sentence", `Here it is: ${PLAN} Enjoy.`],
  ["after a brace in the prose", `I grouped by {Cabin}.\n${PLAN}\nThat is all.`],
  ["fenced", `Sure.\n${fence("JSON", PLAN)}\nDone.`],
  ["in a fence with no language", fence("", PLAN)],
  ["in a fence on one line", `\`\`\`json ${PLAN}\`\`\``],
  ["before Python with braces", `${PLAN}\n${fence("python", 'sizes = {"a": 1}')}`],
  ["after a draft", `${fence("json", '{"ideas": []}')}\nBetter:\n${fence("json", PLAN)}`],
])("JSON is found %s", (_, text) => {
  expect(parseReply(text, plan)).toEqual({ ok: true, value: { ideas: [{ name: "deck" }] } });
});

test.each([
  ["I would add a deck feature.", /holds no JSON/],
  [fence("json", '{"ideas": [{"name": "deck",}]}'), /does not parse.*just after `.*"deck",`/],
  [fence("json", '{"ideas": [{"name": "deck"}, {"name": 3}]}'), /- ideas\[1\]\.name: .*expected string/],
  [fence("json", "[]"), /- the top level: .*expected object/],
])("a bad reply is told what to mend: %j", (text, problem) => {
  expect(parseReply(text, plan)).toEqual({ ok: false, problem: expect.stringMatching(problem) });
});

test("blocks keep their order, their labels and their own indentation", () => {
  const text = [
    fence("json", "{}"),
    "1. The code:",
    "   ```Python name=deck",
    "   def build():",
    "       return '```' + x",
    "   ```",
    "```python",
    "print(1)",
  ].join("\r\n");

  expect(fencedBlocks(text)).toEqual([
    { language: "json", info: "", body: "{}" },
    { language: "python", info: "name=deck", body: "def build():\n    return '```' + x" },
    { language: "python", info: "", body: "print(1)" },
  ]);
});
