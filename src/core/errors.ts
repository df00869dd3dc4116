/**
 * A failure that the user can mend. It is shown as its message, with no stack trace.
 * Every code has a row in docs/errors.md.
 */
export class FoldwiseError extends Error {
  override readonly name = "FoldwiseError";
  readonly code: string;
  readonly problem: string;
  readonly remedy: string;
  /** 2 for bad input or usage, 1 when the input was fine and the work failed. */
  readonly exitCode: 1 | 2;

  constructor(code: string, details: { problem: string; remedy: string; exitCode?: 1 | 2 }) {
    super(`${details.problem} ${details.remedy}`);
    this.code = code;
    this.problem = details.problem;
    this.remedy = details.remedy;
    this.exitCode = details.exitCode ?? 2;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export const isDiskFull = (error: unknown): boolean =>
  !(error instanceof FoldwiseError) && /ENOSPC|EDQUOT|No space left on device/.test(messageOf(error));

export const diskFull = (folder: string): FoldwiseError =>
  new FoldwiseError("DISK_FULL", {
    problem: `The disk that holds ${folder} is full. What was saved before is intact.`,
    remedy: "Make room, then go on with: foldwise resume RUN",
    exitCode: 1,
  });

/** For work that is awaited only after other waits. Failing in between would otherwise end the process. */
export function awaitedLater<T>(work: Promise<T>): Promise<T> {
  work.catch(() => {});
  return work;
}
