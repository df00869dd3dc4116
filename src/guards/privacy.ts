/** Failures whose text a library wrote, and which may therefore quote a cell. The sandbox scrubs its own. */
const UNSCRUBBED = ["error", "crash"];

/** What an LLM may be told of a failure. */
export const shareable = ({ cause, message }: { cause: string; message: string }, isPrivate: boolean): string =>
  isPrivate && UNSCRUBBED.includes(cause) ? `It failed (${/^\w+/.exec(message)?.[0]}).` : message;
