import { existsSync } from "node:fs";
import { MemorySaver } from "@langchain/langgraph";
import { z } from "zod";
import { appendLine, flushLines, mendLines, readLines } from "../core/json-lines.js";

type Put = Parameters<MemorySaver["put"]>;

const lineSchema = z.object({
  formatVersion: z.literal(1),
  configurable: z.record(z.string(), z.unknown()),
  checkpoint: z.custom<Put[1]>((value) => typeof value === "object"),
  metadata: z.custom<Put[2]>((value) => typeof value === "object"),
});

/** LangGraph's checkpoints, in an append-only file. A node that was cut short runs again from its start. */
export class FileSaver extends MemorySaver {
  private constructor(
    private readonly file: string,
    private readonly ledgerFile: string,
    private readonly signal: AbortSignal,
  ) {
    super();
  }

  static async open(file: string, ledgerFile: string, signal: AbortSignal): Promise<FileSaver> {
    const saver = new FileSaver(file, ledgerFile, signal);
    if (!existsSync(file)) return saver;
    mendLines(file);
    for (const { configurable, checkpoint, metadata } of readLines(file, lineSchema))
      await MemorySaver.prototype.put.call(saver, { configurable }, checkpoint, metadata);
    return saver;
  }

  override put(...[config, checkpoint, metadata]: Put): ReturnType<MemorySaver["put"]> {
    // After an interruption a node sees only withdrawn jobs, and what it makes of those must not be kept.
    if (!this.signal.aborted) {
      const { thread_id, checkpoint_ns, checkpoint_id } = config.configurable ?? {};
      // A checkpoint must never be ahead of the ledger, even after a power cut.
      flushLines(this.ledgerFile);
      appendLine(this.file, {
        formatVersion: 1,
        configurable: { thread_id, checkpoint_ns, checkpoint_id },
        checkpoint,
        metadata,
      });
      flushLines(this.file);
    }
    return super.put(config, checkpoint, metadata);
  }
}
