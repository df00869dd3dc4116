const WIDTH = 110;

/** A string of several lines stays readable, so that generated code in a solution can be read as code. */
function stringLiteral(text: string): string {
  if (!text.includes("\n")) return JSON.stringify(text);
  const escaped = text.split("\n").map((line) =>
    JSON.stringify(line)
      .slice(1, -1)
      .replace(/\\(.)/g, (pair, mark: string) => (mark === '"' ? mark : pair)),
  );
  return `"""\\\n${escaped.join("\n").replace(/"(?=""|$|"$)/g, '\\"')}"""`;
}

/** JSON data as Python source, on one line where it fits. Whatever its strings hold, they stay strings. */
export function pythonLiteral(value: unknown, indent = ""): string {
  if (value === null || value === undefined) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "string") return stringLiteral(value);
  if (typeof value !== "object") return JSON.stringify(value);
  const inner = `${indent}    `;
  const [open, close] = Array.isArray(value) ? (["[", "]"] as const) : (["{", "}"] as const);
  const items = Array.isArray(value)
    ? value.map((item) => pythonLiteral(item, inner))
    : Object.entries(value).map(([name, item]) => `${JSON.stringify(name)}: ${pythonLiteral(item, inner)}`);
  return enclosed(open, items, close, indent);
}

/** A call with keyword arguments, whose names must be identifiers. */
export function pythonCall(name: string, args: readonly unknown[], named: object, indent = ""): string {
  const literal = (value: unknown) => pythonLiteral(value, `${indent}    `);
  const items = [...args.map(literal), ...Object.entries(named).map(([key, value]) => `${key}=${literal(value)}`)];
  return enclosed(`${name}(`, items, ")", indent);
}

function enclosed(open: string, items: readonly string[], close: string, indent: string): string {
  const line = `${open}${items.join(", ")}${close}`;
  if (!line.includes("\n") && indent.length + line.length <= WIDTH) return line;
  const lines: string[] = [];
  for (const item of items) {
    const last = lines.at(-1);
    const fits = last !== undefined && !/[\n{]/.test(last + item) && last.length + item.length + 2 <= WIDTH;
    if (fits) lines[lines.length - 1] = `${last} ${item},`;
    else lines.push(`${indent}    ${item},`);
  }
  return `${open}\n${lines.join("\n")}\n${indent}${close}`;
}
