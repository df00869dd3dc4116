import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { sum } from "es-toolkit/math";
import { sortBy } from "../core/lists.js";
import { FILES } from "../core/run-folder.js";
import type { Context } from "../training/context.js";
import { contenders } from "../training/leaderboard.js";
import type { Ensemble } from "./blending.js";
import type { Publisher } from "./publisher.js";

const CHECK_SECONDS = 5;
/** A model's out-of-fold predictions are small, and all that a later search needs to compare with it. */
const OUT_OF_FOLD = "shared.oof";

function cachedFiles({ folder }: Context) {
  const root = folder.path(FILES.nodes);
  const entries = existsSync(root) ? readdirSync(root, { recursive: true, withFileTypes: true }) : [];
  return entries.flatMap((entry) => {
    const path = join(entry.parentPath, entry.name);
    const found = entry.isFile() && statSync(path, { throwIfNoEntry: false });
    return found
      ? [{ path, name: entry.name, key: basename(entry.parentPath), bytes: found.size, written: found.mtimeMs }]
      : [];
  });
}

const keysOf = ({ scheduler }: Context, ensemble: Ensemble | undefined): Set<string> =>
  new Set(ensemble ? scheduler.check(ensemble.graph, "submission").map(({ key }) => key) : []);

function shrink(context: Context, { blend, current }: Publisher): void {
  const files = cachedFiles(context);
  let excess = sum(files.map(({ bytes }) => bytes)) - context.settings.cacheLimit * 2 ** 20;
  const remove = ({ path, bytes }: (typeof files)[number]) => {
    rmSync(path, { force: true });
    excess -= bytes;
  };
  // Columns can be built again.
  for (const file of sortBy(
    files.filter(({ name }) => name.endsWith(".columns")),
    ({ written }) => written,
  ))
    if (excess > 0) remove(file);

  const needed = new Set([...keysOf(context, blend), ...keysOf(context, current?.ensemble)]);
  const steps = new Set(context.ledger.current("search_step").map(({ step }) => step.id));
  const leaders = contenders(context);
  const rejected = context.ledger
    .scoredModels()
    .filter(({ id }) => steps.has(id) && !leaders.some((model) => model.id === id));
  for (const { id, key } of [
    ...rejected,
    ...leaders
      .slice(1)
      .filter((model) => !steps.has(model.id))
      .reverse(),
  ]) {
    const own = files.filter((file) => file.key === key && file.name !== OUT_OF_FOLD);
    if (excess <= 0 || needed.has(key) || own.length === 0) continue;
    context.ledger.record({ type: "models_retired", ids: [id] });
    own.forEach(remove);
  }
}

/** Keeps the node cache near its limit while models are being fitted: first columns go, then the worst models. */
export function boundCache(context: Context, publisher: Publisher): void {
  let checked = context.budget.now();
  context.ledger.listen(({ type, at }) => {
    if (type !== "model_started" || at < checked + CHECK_SECONDS || !publisher.isResting || context.scheduler.isStopped)
      return;
    checked = at;
    shrink(context, publisher);
  });
}

/** Leaves what a later `resume` needs: the submitted models' fits, and every model's out-of-fold predictions. */
export function tidyCache(context: Context, submitted: Ensemble | undefined): void {
  const { folder, ledger } = context;
  const needed = keysOf(context, submitted);
  const models = ledger.scoredModels();
  // Recorded first: a model that is retired but still there does no harm, and the reverse would.
  ledger.record({ type: "models_retired", ids: models.filter(({ key }) => !needed.has(key)).map(({ id }) => id) });
  const known = new Set([...needed, ...models.map(({ key }) => key)]);
  const remove = (path: string) => rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  for (const { path, name, key } of cachedFiles(context)) {
    if (!known.has(key)) remove(folder.path(FILES.nodes, key));
    else if (name !== OUT_OF_FOLD && (!needed.has(key) || /\.(columns|part)$|^fresh/.test(name))) remove(path);
  }
  for (const name of readdirSync(folder.path(FILES.cache)))
    if (name !== basename(FILES.nodes)) remove(folder.path(FILES.cache, name));
}
