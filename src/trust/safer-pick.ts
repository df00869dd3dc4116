import { toCsv } from "../competition/submission-file.js";
import { bestOfEachFamily, singleModel, vote } from "../modelling/blending.js";
import type { Modeller } from "../modelling/modeller.js";
import type { Solution } from "../modelling/publisher.js";
import { withoutRefit } from "../modelling/refit.js";
import { contenders } from "../modelling/workbench.js";
import { FILES } from "../run/artifacts.js";
import { sortBy } from "../run/lists.js";

const MOST_MEMBERS = 4;
/** A model this much worse than the best would make the mean worse, not safer. */
const TOO_FAR_BEHIND = 1.1;

/**
 * A second submission for Kaggle's two final picks. The first owes something to choices made on the validation rows;
 * this one makes as few as it can: untuned models of different families, with equal weights.
 */
export async function writeSaferPick({ bench, publisher }: Modeller, best: Solution): Promise<void> {
  const untuned = bestOfEachFamily(
    sortBy(
      contenders(bench).filter(({ stage }) => stage === "train" || stage === "load"),
      ({ loss }) => loss,
    ),
  );
  const close = untuned
    .filter(({ loss }, rank) => rank < 2 || loss < TOO_FAR_BEHIND * (untuned[0]?.loss ?? 0))
    .slice(0, MOST_MEMBERS);
  const chosen = Object.keys(best.ensemble.members).toSorted().join();
  const isSame = (models: typeof close) =>
    models
      .map(({ id }) => id)
      .toSorted()
      .join() === chosen &&
    (models.length === 1 || best.ensemble.method === "vote");
  const members = isSame(close) ? close.slice(1) : close;
  const [first] = members;
  if (!first || bench.competition.rows.test === 0) return;
  const ensemble = members.length === 1 ? singleModel(bench, first) : await vote(bench, members, bench.clock.total + 5);
  const records = await publisher.render({ ensemble, copies: { ...withoutRefit(bench, ensemble), ...best.copies } });
  bench.folder.write(FILES.safer, toCsv(records));
  bench.ledger.record({ type: "safer_written", score: ensemble.measure.score, members: members.map(({ id }) => id) });
}
