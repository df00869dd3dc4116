import { destination, type Logger, pino } from "pino";
import { appendLine } from "../core/json-lines.js";
import { FILES, type RunFolder } from "../core/run-folder.js";
import type { LedgerEvent } from "../execution/events.js";
import type { Ledger } from "../execution/ledger.js";

/** Events that also get a file of their own, a line each. */
const MIRRORS: Partial<Record<LedgerEvent["type"], string>> = {
  search_step: FILES.iterations,
  intervention: FILES.interventions,
};

/** info.log and its kin. Workers start before there is a folder for it, and what they print until then is dropped. */
export class RunLog {
  private file: ReturnType<typeof destination> | undefined;
  private logger: Logger | undefined;

  open(folder: RunFolder, ledger: Ledger): void {
    this.file = destination({ dest: folder.path(FILES.log), sync: true });
    // The log is an aid; a disk too full for it is reported by whatever fails next.
    this.file.on("error", () => {
      this.logger = undefined;
    });
    this.logger = pino({ base: null, timestamp: pino.stdTimeFunctions.isoTime }, this.file);
    const lineOf = (event: LedgerEvent) =>
      event.type === "search_step" ? { formatVersion: 1, at: event.at, ...event.step } : { formatVersion: 1, ...event };
    // Written afresh from the ledger, in case a kill came between the two.
    for (const [type, name] of Object.entries(MIRRORS)) {
      folder.write(
        name,
        ledger
          .all(type as LedgerEvent["type"])
          .map((event) => `${JSON.stringify(lineOf(event))}\n`)
          .join(""),
      );
    }
    ledger.listen((event) => {
      const { type, ...fields } = event;
      const mirror = MIRRORS[type];
      if (mirror) appendLine(folder.path(mirror), lineOf(event));
      if (type !== "node_added" && type !== "features_chosen")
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
