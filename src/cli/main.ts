#!/usr/bin/env node
import { CommanderError } from "commander";
import { FoldwiseError, messageOf } from "../core/errors.js";
import { handleSignals } from "./signals.js";

function explained(error: unknown): FoldwiseError {
  if (error instanceof FoldwiseError) return error;
  if (error instanceof CommanderError)
    return new FoldwiseError("USAGE", { problem: `${error.message}.`, remedy: "See foldwise --help." });
  const isFileError = error instanceof Error && "syscall" in error;
  return new FoldwiseError(isFileError ? "FILE_SYSTEM" : "UNEXPECTED", {
    problem: `${messageOf(error)}.`,
    remedy: isFileError
      ? "Check the path, its permissions and the free space."
      : "This is a fault in Foldwise; the run's info.log has the details.",
    exitCode: 1,
  });
}

// A reader that closes the pipe, as `head` does, has all that it wants.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

handleSignals();

try {
  const [{ enterUsersFolder }, { program }] = await Promise.all([import("./context.js"), import("./program.js")]);
  enterUsersFolder();
  await program().parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError && error.exitCode === 0)) {
    const { code, message, problem, remedy, exitCode } = explained(error);
    // Commander has printed its own message.
    if (!(error instanceof CommanderError)) process.stderr.write(`Error: ${problem}\n${remedy}\n`);
    if (process.argv.includes("--json")) process.stdout.write(`${JSON.stringify({ error: { code, message } })}\n`);
    process.exitCode = exitCode;
  }
}
