import { groupBy } from "../../core/lists.js";
import type { Graph } from "../../solution/graph.js";

const BOX = { width: 168, height: 38, across: 214, down: 48 };
const LONGEST_LABEL = 24;
const KINDS = ["data", "features", "model", "ensemble", "submit"];

const shortened = (text: string): string =>
  text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text;

/** A solution laid out from left to right, with each kind of node starting a column of its own. */
export function diagramOf(graph: Graph, weights: Readonly<Record<string, number | null>>) {
  const kindOf = (type: string) => type.split(".")[0] ?? "";
  const columns = new Map<string, number>();
  for (const kind of KINDS) {
    const first = Math.max(-1, ...columns.values()) + 1;
    for (const { id, inputs } of graph.filter(({ type }) => kindOf(type) === kind))
      columns.set(id, Math.max(first, ...inputs.map((input) => (columns.get(input) ?? 0) + 1)));
  }
  const stacks = groupBy(graph, ({ id }) => columns.get(id) ?? 0);
  const height = Math.max(...[...stacks.values()].map((stack) => stack.length)) * BOX.down;
  const boxes = [...stacks].flatMap(([column, stack]) =>
    stack.map(({ id, type, params, inputs }, row) => ({
      id,
      inputs,
      label: shortened(id),
      detail: shortened(
        typeof weights[id] === "number" ? `${type.split(".")[1]}, ${Math.round(100 * weights[id])}%` : type,
      ),
      tip: `${id}: ${type} ${JSON.stringify(params).slice(0, 600)}`,
      kind: kindOf(type),
      x: column * BOX.across + 1,
      y: (height - stack.length * BOX.down) / 2 + row * BOX.down + 5,
    })),
  );
  const edges = boxes.flatMap((to) =>
    boxes
      .filter(({ id }) => to.inputs.includes(id))
      .map((from) => {
        const [x, y, endY, bend] = [
          from.x + BOX.width,
          from.y + BOX.height / 2,
          to.y + BOX.height / 2,
          to.x - (BOX.across - BOX.width) / 2,
        ];
        return `M${x} ${y} C${bend} ${y} ${bend} ${endY} ${to.x} ${endY}`;
      }),
  );
  return { width: (stacks.size - 1) * BOX.across + BOX.width + 2, height, box: BOX, boxes, edges };
}
