import type { Executor } from "../execution/jobs.js";
import { LocalPool, usableCores } from "../execution/local-pool.js";
import { type Extra, installedPython, preparePython } from "../execution/python-environment.js";
import { RayCluster } from "../execution/ray-cluster.js";
import { needsTorch } from "../solution/operators/models.js";
import type { Request } from "./solve.js";

/** The large packages are installed only for a run that needs them. */
function extrasFor({ settings: { models = [], baseline, python, ray }, provider }: Request): Extra[] {
  const types = [...models.map((family) => `model.${family}`), ...(baseline?.graph ?? []).map(({ type }) => type)];
  const wanted: (Extra | false)[] = [
    provider !== undefined && !python && "knowledge",
    types.some(needsTorch) && "torch",
    ray !== undefined && "ray",
  ];
  return wanted.filter((extra) => extra !== false);
}

/** The workers of one run. They warm up while the tables are read, but a first-time install waits for good input. */
export class Workforce {
  private python: string | undefined;
  private pool: LocalPool | undefined;
  private cluster: RayCluster | undefined;

  constructor(
    private readonly request: Request,
    private readonly onOutput: (line: string) => void,
  ) {}

  private get needs() {
    return { interpreter: this.request.settings.python, extras: extrasFor(this.request) };
  }

  private startPool(python: string): LocalPool {
    this.pool ??= new LocalPool(this.request.settings.workers ?? usableCores(), {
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

  async hire(couldUseTorch: boolean): Promise<{ executor: Executor; python: string; hasTorch: boolean }> {
    const { clock, onProgress, settings } = this.request;
    const python = this.python ?? (await clock.excluding(() => preparePython({ ...this.needs, onProgress })));
    const pool = this.startPool(python);
    if (settings.ray !== undefined)
      this.cluster = new RayCluster(settings.ray, pool, { python, threads: 1, onOutput: this.onOutput });
    await this.cluster?.connected;
    const hasTorch = couldUseTorch && (await installedPython({ ...this.needs, extras: ["torch"] })) !== undefined;
    return { executor: this.cluster ?? pool, python, hasTorch };
  }

  dismiss(): void {
    (this.cluster ?? this.pool)?.close();
  }
}
