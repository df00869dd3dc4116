import { destination, type Logger, pino } from "pino";

interface Source {
  listen(listener: (event: { type: string }) => void): void;
}

/** info.log. Workers start before there is a folder for it, and what they print until then is dropped. */
export class RunLog {
  private file: ReturnType<typeof destination> | undefined;
  private logger: Logger | undefined;

  open(path: string, events: Source): void {
    this.file = destination({ dest: path, sync: true });
    // The log is an aid; a disk too full for it is reported by whatever fails next.
    this.file.on("error", () => {
      this.logger = undefined;
    });
    this.logger = pino({ base: null, timestamp: pino.stdTimeFunctions.isoTime }, this.file);
    events.listen(({ type, ...fields }) => {
      if (type !== "node_added")
        this.logger?.[type === "warning" || type === "proposal_refused" ? "warn" : "info"](fields, type);
    });
  }

  worker(line: string): void {
    this.logger?.info({ line }, "worker");
  }

  fault(error: unknown): void {
    this.logger?.error({ err: error }, "fault");
  }

  close(): void {
    this.logger = undefined;
    this.file?.end();
  }
}
