import { FoldwiseError } from "../core/errors.js";
import { fetchWeights } from "../execution/pretrained.js";
import { preparePython } from "../execution/python-environment.js";
import { FAMILIES } from "../families/index.js";
import { answer, type CommonFlags, progress, settingsFrom } from "./context.js";

export async function installCommand(what: string, flags: CommonFlags): Promise<void> {
  if (what.toLowerCase() !== "deep")
    throw new FoldwiseError("SETTING_INVALID", {
      problem: `There is nothing called "${what}" to install.`,
      remedy: "`install deep` adds PyTorch and the models that need it. All else is installed on first use.",
    });
  const { python: interpreter, pretrained } = settingsFrom(flags);
  const families = FAMILIES.filter(({ needs }) => needs !== undefined);
  const checkpoints = families.flatMap((family) => family.checkpoints ?? []);
  const python = await preparePython({ interpreter, extras: ["torch", "deep"], onProgress: progress });
  const warning = await fetchWeights(python, checkpoints, pretrained);
  if (warning) progress(`Warning: ${warning}`);
  const ready = families.filter((family) => !warning || !family.checkpoints).map(({ name }) => name);
  answer(
    flags,
    { formatVersion: 1, families: ready, warnings: warning ? [warning] : [] },
    () => `Runs now use these too, where they suit the table and the time: ${ready.join(", ")}.`,
  );
}
