import type { Competition } from "../competition/competition.js";
import { shapeOf } from "../competition/shape.js";
import type { Executor } from "../execution/jobs.js";
import { LocalPool } from "../execution/local-pool.js";
import { capacityFor, usableCores, usableMemory } from "../execution/machine.js";
import { type Extra, installedPython, preparePython } from "../execution/python-environment.js";
import { RayCluster } from "../execution/ray-cluster.js";
import { extrasOf } from "../families/index.js";
import { presetsFor } from "../families/roles.js";
import type { Request } from "./solve.js";

/** The large packages are installed only for a run that needs them. */
function extrasFor({ settings: { models = [], baseline, python, ray }, provider }: Request): Extra[] {
  const types = [...models.map((family) => `model.${family}`), ...(baseline?.graph ?? []).map(({ type }) => type)];
  const wanted: (Extra | false)[] = [
    provider !== undefined && !python && "knowledge",
    ...extrasOf(types),
    ray !== undefined && "ray",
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
    this.pool ??= new LocalPool(this.request.settings.workers ?? this.machine.cores, {
      python,
      threads: 1,
      onOutput: this.onOutput,
    });
    return this.pool;
  }

  async warmUp(): Promise<void> {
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
    const useful = extrasOf(presetsFor(shapeOf(competition), "presets").map(({ family }) => family.type));
    const found = await Promise.all(useful.map((extra) => installedPython({ ...this.needs, extras: [extra] })));
    return {
      executor: this.cluster ?? pool,
      python,
      extras: useful.filter((_, index) => found[index] !== undefined),
      cellsPerFit: this.cluster ? Infinity : capacity.cellsPerFit,
    };
  }

  close(): void {
    (this.cluster ?? this.pool)?.close();
  }
}
