export { checkKaggle, type KaggleCheck } from "./check.js";
export { type KaggleClient, openKaggle } from "./client.js";
export type { KaggleOptions } from "./connection.js";
export { type FetchedCompetition, fetchCompetition } from "./fetch-competition.js";
export { competitionSlug, competitionUrl } from "./slug.js";
export { type SubmitOptions, type SubmitResult, submitFile } from "./submit.js";
