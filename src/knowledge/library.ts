import { join, resolve } from "node:path";
import { uniq } from "es-toolkit/array";
import type { Competition } from "../competition/competition.js";
import { taskType } from "../competition/task.js";
import { FoldwiseError } from "../core/errors.js";
import { sortBy } from "../core/lists.js";
import { PACKAGE_ROOT } from "../core/paths.js";
import type { Ledger } from "../execution/ledger.js";
import type { Provider } from "../llm/provider.js";
import type { Settings } from "../settings/settings.js";
import type { Excerpt, KnowledgeBase } from "./base.js";
import type { Notebook } from "./notebooks.js";
import { PythonWorker } from "./python-worker.js";
import type { Recipe } from "./recipes.js";
import type { EmbeddingService } from "./service-embedder.js";
import type { Embedder } from "./vectors.js";

const TOPICS = ["eda", "features", "improve"] as const;
export type Topic = (typeof TOPICS)[number];

/** The user's own folder, which is where notes are added. */
export const ownKnowledge = ({ knowledge = "knowledge" }: Settings): string => resolve(knowledge);

/** `--knowledge` replaces the included notes; without it they are searched too. */
export const knowledgeFolders = (settings: Settings): string[] =>
  uniq([ownKnowledge(settings), ...(settings.knowledge ? [] : [join(PACKAGE_ROOT, "knowledge")])]);

export const embeddingService = (provider: Provider | undefined): EmbeddingService | undefined =>
  provider?.embeddingModel
    ? { baseUrl: provider.baseUrl, apiKey: provider.apiKey, model: provider.embeddingModel }
    : undefined;

/** Made of names and kinds alone, since a query may go to a hosted service. */
function queriesFor({ task, validation, profile, description, rows }: Competition): Record<Topic, string[]> {
  const strongest = sortBy(profile.columns, ({ association }) => -association).slice(0, 20);
  const subject = `${description.slice(0, 400)} Columns: ${strongest.map(({ name }) => name).join(", ")}`;
  const kinds = uniq(strongest.map(({ kind }) => kind)).join(", ");
  return {
    eda: [subject, `Exploring a ${taskType(task)} table with ${kinds} columns, validated by ${validation.kind} folds`],
    features: [subject, `Features from ${kinds} columns for a ${taskType(task)} task`],
    improve: [`Improving ${task.metric.title} on ${rows.train} rows: models, tuning and blending`, subject],
  };
}

export interface LibraryParts {
  competition: Competition;
  settings: Settings;
  provider: Provider | undefined;
  ledger: Ledger;
  /** Nothing is read before this settles, so that the first submission does not wait for a core. */
  after: Promise<unknown>;
  signal: AbortSignal;
}

/** The knowledge base as a run sees it: read once, in the background. */
export class Library {
  private base: KnowledgeBase | undefined;
  private embedder: Promise<Embedder | undefined> | undefined;
  private python: PythonWorker | undefined;
  private readonly vectors = new Map<string, Float32Array>();
  readonly recipes: Promise<Recipe[]>;
  readonly notebooks: Promise<Notebook[]>;
  readonly retrieval: Promise<void>;

  constructor(private readonly parts: LibraryParts) {
    const module = parts.after.then(() => import("./index.js"));
    this.recipes = module.then(({ readRecipes }) =>
      readRecipes(knowledgeFolders(parts.settings), (message) => parts.ledger.warn(message)),
    );
    // Reading the recipes has warned of any file that cannot be read.
    this.notebooks = module.then(({ readNotebooks }) => readNotebooks(knowledgeFolders(parts.settings), () => {}));
    this.retrieval = module
      .then((knowledge) => this.retrieve(knowledge))
      .catch((error: unknown) => {
        if (!parts.signal.aborted) throw error;
      });
  }

  private async retrieve({ openKnowledge }: typeof import("./index.js")): Promise<void> {
    const { competition, settings, provider, ledger, signal } = this.parts;

    const base = await openKnowledge({
      folders: knowledgeFolders(settings),
      service: embeddingService(provider),
      interpreter: settings.python,
      download: false,
      onWarning: (message) => ledger.warn(message),
      onOff: (message) => signal.aborted || ledger.notice(message),
      signal,
    });
    if (!base) return;
    this.base = base;
    const queries = queriesFor(competition);
    for (const topic of ledger.all("knowledge_retrieved").length > 0 ? [] : TOPICS) {
      const excerpts = await base.search(queries[topic]);
      if (!signal.aborted) ledger.record({ type: "knowledge_retrieved", topic, excerpts });
    }
    // Only an LLM searches it again.
    if (!provider || signal.aborted) await this.close();
  }

  async search(query: string): Promise<Excerpt[]> {
    await this.retrieval;
    return this.base?.search(query) ?? [];
  }

  /** Unit vectors for the search's memory, each text embedded once. Undefined when there is no embedder. */
  async embed(texts: readonly string[]): Promise<Float32Array[] | undefined> {
    const giveUp = (error: unknown) => {
      if (!(error instanceof FoldwiseError)) throw error;
      return undefined;
    };
    this.embedder ??= this.openEmbedder().catch(giveUp);
    const embedder = await this.embedder;
    const fresh = uniq(texts).filter((text) => !this.vectors.has(text));
    const made = fresh.length > 0 ? await embedder?.embed(fresh).catch(giveUp) : new Float32Array();
    if (!embedder || !made) {
      this.embedder = Promise.resolve(undefined);
      return undefined;
    }
    for (const [row, text] of fresh.entries())
      this.vectors.set(text, made.subarray(row * embedder.dimensions, (row + 1) * embedder.dimensions));
    return texts.flatMap((text) => this.vectors.get(text) ?? []);
  }

  private async openEmbedder(): Promise<Embedder> {
    const { settings, provider, signal } = this.parts;
    const options = {
      service: embeddingService(provider),
      interpreter: settings.python,
      download: false,
      signal,
      onTokens: () => {},
    };
    this.python = new PythonWorker(options);
    return (await import("./base.js")).withEmbedder(this.python, options, async (embedder) => embedder);
  }

  async close(): Promise<void> {
    const open = [this.base, this.python];
    [this.base, this.python] = [undefined, undefined];
    await Promise.all(open.map((each) => each?.close()));
  }

  async excerpts(topic: Topic): Promise<Excerpt[]> {
    await this.retrieval;
    return this.parts.ledger.all("knowledge_retrieved").find((event) => event.topic === topic)?.excerpts ?? [];
  }
}
