import { EventEmitter, once } from "node:events";
import type { Usage } from "./usage.js";

/** Room for a reasoning model to think and then answer. */
const FULL_REPLY_TOKENS = 16_384;
/** A reply shorter than this would only be cut off. */
export const LEAST_REPLY_TOKENS = 256;

export interface Reservation {
  replyTokens: number;
  settle(spent: Usage): void;
}

/** Shares a total out among concurrent requests, so that together they cannot overrun it. */
export class TokenBudget {
  readonly total: number;
  readonly #settlements = new EventEmitter().setMaxListeners(0);
  #spent = 0;
  #reserved = 0;

  constructor(total: number) {
    this.total = total;
  }

  /** Undefined when too little is left. Waits while requests under way hold the room that this one needs. */
  async reserve(promptTokens: number, signal: AbortSignal | undefined): Promise<Reservation | undefined> {
    const room = () => this.total - this.#spent - this.#reserved - promptTokens;
    while (this.#reserved > 0 && room() < FULL_REPLY_TOKENS) await once(this.#settlements, "settled", { signal });
    if (room() < LEAST_REPLY_TOKENS) return undefined;

    const replyTokens = Math.min(room(), FULL_REPLY_TOKENS);
    this.#reserved += promptTokens + replyTokens;
    return {
      replyTokens,
      settle: ({ input, output }) => {
        this.#reserved -= promptTokens + replyTokens;
        this.#spent += input + output;
        this.#settlements.emit("settled");
      },
    };
  }
}
