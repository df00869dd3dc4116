import { PRIORITY } from "../../execution/job-queue.js";
import { compareEnsembles, singleModel } from "../../modelling/blending.js";
import { DELIVERY_SECONDS, type Solution } from "../../modelling/publisher.js";
import { refit } from "../../modelling/refit.js";
import { leaderboard } from "../../modelling/workbench.js";
import { FILES } from "../../run/artifacts.js";
import { at } from "../../run/lists.js";
import type { Run } from "../run.js";

/** Picks the ensemble and refits its members on all rows. */
export async function chooseSolution({ modeller, ledger }: Run): Promise<void> {
  const { bench, publisher } = modeller;
  await modeller.windDown();
  const ensembles = await compareEnsembles(bench, publisher.refitEnd);
  for (const { method, members, measure } of ensembles) {
    ledger.record({ type: "ensemble_measured", method, members: Object.keys(members).length, measure });
  }
  const ensemble = ensembles[0] ?? publisher.current?.ensemble ?? singleModel(bench, at(leaderboard(bench), 0));
  modeller.chosen = { ensemble, copies: await refit(bench, ensemble, publisher.refitEnd) };
}

export async function saveModel(
  { modeller: { bench }, folder, clock }: Run,
  { ensemble, copies }: Solution,
): Promise<void> {
  const nodes = bench.scheduler.check(ensemble.graph, "submission");
  const terms = { priority: PRIORITY.urgent, deadline: clock.now() + DELIVERY_SECONDS };
  await bench.scheduler.job("save", nodes, { copies, file: folder.place(FILES.model) }, terms);
}
