import { FoldwiseError } from "../core/errors.js";
import { fetchWeights, isInFolder } from "../execution/pretrained.js";
import { preparePython } from "../execution/python-environment.js";
import type { Family } from "../families/family.js";
import { extrasOf, FAMILIES } from "../families/index.js";
import { answer, type CommonFlags, progress, settingsFrom } from "./context.js";

export async function installCommand(what: string, flags: CommonFlags): Promise<void> {
  if (what.toLowerCase() !== "deep")
    throw new FoldwiseError("SETTING_INVALID", {
      problem: `There is nothing called "${what}" to install.`,
      remedy: "`install deep` adds PyTorch and the models that need it. All else is installed on first use.",
    });
  const { python: interpreter, pretrained } = settingsFrom(flags);
  const families = FAMILIES.filter(({ needs }) => needs !== undefined);
  const python = await preparePython({
    interpreter,
    extras: extrasOf(families.map(({ type }) => type)),
    onProgress: progress,
  });
  // A folder of one model's weights need not hold the other's too.
  const isGiven = ({ checkpoints = [] }: Family) =>
    checkpoints.some((each) => pretrained && isInFolder(each, pretrained));
  const wanted = families.some(isGiven)
    ? families.filter((family) => !family.checkpoints || isGiven(family))
    : families;
  const [ready, warnings]: [string[], string[]] = [[], []];
  for (const { name, checkpoints = [] } of wanted) {
    const warning = await fetchWeights(python, checkpoints, pretrained);
    if (warning) warnings.push(warning);
    else ready.push(name);
  }
  for (const warning of warnings) progress(`Warning: ${warning}`);
  answer(
    flags,
    { formatVersion: 1, families: ready, warnings },
    () => `Runs now use these too, where they suit the table and the time: ${ready.join(", ")}.`,
  );
}
