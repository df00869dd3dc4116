import type { Competition } from "../competition/competition.js";
import { shapeOf } from "../competition/shape.js";
import { FoldwiseError } from "../core/errors.js";
import { requireGpu } from "../execution/gpu.js";
import type { Executor } from "../execution/jobs.js";
import { LocalPool } from "../execution/local-pool.js";
import { capacityFor, usableCores, usableMemory } from "../execution/machine.js";
import { fetchWeights } from "../execution/pretrained.js";
import { type Extra, installedPython, preparePython } from "../execution/python-environment.js";
import { RayCluster } from "../execution/ray-cluster.js";
import { extrasOf } from "../families/index.js";
import { portfolioFor } from "../families/portfolio.js";
import type { Request } from "./solve.js";

/** The share of a GPU's memory that the workers may take between them. */
const GPU_MEMORY = 0.8;

/** The large packages are installed only for a run that needs them. */
function extrasFor({ settings: { models = [], baseline, python, ray, gpu }, provider }: Request): Extra[] {
  const types = [...models.map((family) => `model.${family}`), ...(baseline?.graph ?? []).map(({ type }) => type)];
  const wanted: (Extra | false)[] = [
    provider !== undefined && !python && "knowledge",
    ...extrasOf(types),
    ray !== undefined && "ray",
    gpu && "gpu",
  ];
  return wanted.filter((extra) => extra !== false);
}

/** The workers of one run. They warm up while the tables are read, but a first-time install waits for good input. */
export class WorkerPool {
  private python: string | undefined;
  private pool: LocalPool | undefined;
  private cluster: RayCluster | undefined;
  /** Set once there is a ledger to warn in. */
  onWarning: (message: string) => void = () => {};
  /** Taken before the tables are read, since their memory is free again by the first fit. */
  private readonly machine = { bytes: usableMemory(), cores: usableCores() };

  constructor(
    private readonly request: Request,
    private readonly onOutput: (line: string) => void,
  ) {}

  private get needs() {
    return { interpreter: this.request.settings.python, extras: extrasFor(this.request) };
  }

  private startPool(python: string): LocalPool {
    const { workers = this.machine.cores, gpu, pretrained } = this.request.settings;
    const gpuShare = gpu ? GPU_MEMORY / workers : undefined;
    this.pool ??= new LocalPool(workers, { python, threads: 1, gpuShare, pretrained, onOutput: this.onOutput });
    return this.pool;
  }

  async warmUp(): Promise<void> {
    const { gpu, ray } = this.request.settings;
    if (gpu && ray !== undefined)
      throw new FoldwiseError("SETTING_INVALID", {
        problem: "--gpu is for this machine, and --ray fits on others.",
        remedy: "Leave one of them out.",
      });
    if (gpu) await requireGpu();
    this.python = await installedPython(this.needs);
    if (this.python !== undefined) this.startPool(this.python);
  }

  async open(
    competition: Competition,
  ): Promise<{ executor: Executor; python: string; extras: Extra[]; cellsPerFit: number }> {
    const { rows, profile } = competition;
    const { clock, onProgress, settings } = this.request;
    const python = this.python ?? (await clock.excluding(() => preparePython({ ...this.needs, onProgress })));
    const pool = this.startPool(python);
    const capacity = capacityFor((rows.train + rows.test) * profile.columns.length, this.machine, settings.workers);
    pool.keep(capacity.workers);
    if (settings.ray !== undefined)
      this.cluster = new RayCluster(settings.ray, pool, { python, threads: 1, onOutput: this.onOutput }, (message) =>
        this.onWarning(message),
      );
    await this.cluster?.connected;
    return {
      executor: this.cluster ?? pool,
      python,
      extras: await this.usableExtras(competition, python),
      cellsPerFit: this.cluster ? Infinity : capacity.cellsPerFit,
    };
  }

  /** Those that the table's models need, that are installed, and whose weights are at hand. */
  private async usableExtras(competition: Competition, python: string): Promise<Extra[]> {
    const { clock, settings } = this.request;
    const families = portfolioFor(shapeOf(competition), settings.models).map(({ family }) => family);
    const usable: Extra[] = [];
    for (const extra of extrasOf(families.map(({ type }) => type))) {
      if (!(await installedPython({ ...this.needs, extras: [extra] }))) continue;
      const checkpoints = families.flatMap((family) => (family.needs === extra && family.checkpoints) || []);
      const warning = await clock.excluding(() => fetchWeights(python, checkpoints, settings.pretrained));
      if (warning) competition.warnings.push(warning);
      else usable.push(extra);
    }
    return usable;
  }

  close(): void {
    (this.cluster ?? this.pool)?.close();
  }
}
