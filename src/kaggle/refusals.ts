import { FoldwiseError } from "../core/errors.js";
import { TOKEN_PAGE } from "./credentials.js";
import { PassingFault } from "./retry.js";
import { competitionUrl } from "./slug.js";

export interface Refusal {
  method: string;
  slug: string;
  status: number;
  /** Kaggle's own words, with secrets taken out. */
  message: string;
  retryAfterSeconds: number | undefined;
  credentialSources: readonly string[];
}

const quote = (message: string): string => (message ? ` Kaggle said: "${message}"` : "");

/** Turns one of Kaggle's refusals into an error that says what to do about it. */
export function explainRefusal(refusal: Refusal): FoldwiseError {
  const { method, slug, status, message, retryAfterSeconds } = refusal;
  const said = quote(message);
  if (status === 401) {
    return new FoldwiseError("KAGGLE_CREDENTIALS_REJECTED", {
      problem: `Kaggle rejected the credentials from ${refusal.credentialSources.join(" and from ")}.${said}`,
      remedy: `Get new ones at ${TOKEN_PAGE}.`,
    });
  }
  if (status === 429) {
    return new PassingFault("KAGGLE_RATE_LIMITED", {
      problem: `Kaggle is limiting this account's requests (429 on ${method}).${said}`,
      remedy: `Try again in ${retryAfterSeconds ? `${Math.ceil(retryAfterSeconds)} s` : "a few minutes"}.`,
      retryAfterSeconds,
    });
  }
  if (status >= 500 || status === 408) {
    return new PassingFault("KAGGLE_UNAVAILABLE", {
      problem: `Kaggle answered ${method} with status ${status}.${said}`,
      remedy: "Try again later.",
      retryAfterSeconds,
    });
  }
  if (/daily submission allowance/i.test(message)) return limitSpent(slug, false);
  if (/from notebooks/i.test(message)) return codeOnly(slug);
  const submitting = method === "StartSubmissionUpload" || method === "CreateSubmission";
  if (submitting && (status === 404 || /disabled/i.test(message))) return closed(slug, message);
  // Anyone may read a public competition's details, so a 403 there is about the name, not the rules.
  if (method === "GetCompetition" && (status === 403 || status === 404)) {
    return new FoldwiseError("KAGGLE_UNKNOWN_COMPETITION", {
      problem: `Kaggle has no competition "${slug}" that this account can see.${said}`,
      remedy: `Check the name against the competition's address. If it is right, join at ${competitionUrl(slug)}/rules`,
    });
  }
  if (status === 403) {
    return new FoldwiseError("KAGGLE_RULES_NOT_ACCEPTED", {
      problem: `This account has not accepted the rules of "${slug}", or has no verified phone number.${said}`,
      remedy: `Accept them at ${competitionUrl(slug)}/rules and run the command again.`,
    });
  }
  return new FoldwiseError("KAGGLE_REFUSED", {
    problem: `Kaggle answered ${method} for "${slug}" with status ${status}.${said}`,
    remedy: `See whether ${competitionUrl(slug)} explains it, and check KAGGLE_BASE_URL if it is set.`,
    exitCode: 1,
  });
}

export function limitSpent(slug: string, forGood: boolean): FoldwiseError {
  return new FoldwiseError("KAGGLE_LIMIT_SPENT", {
    problem: `Your team has spent its ${forGood ? "total" : "daily"} limit of submissions to "${slug}".`,
    remedy: `The file is kept. ${forGood ? "This limit does not reset." : "Run `foldwise submit RUN` after 00:00 UTC."}`,
    exitCode: 1,
  });
}

export function codeOnly(slug: string): FoldwiseError {
  return new FoldwiseError("KAGGLE_CODE_ONLY", {
    problem: `"${slug}" is a code competition: it takes submissions only from Kaggle notebooks.`,
    remedy: "Make a notebook with `foldwise export RUN` and submit that on Kaggle.",
  });
}

export function closed(slug: string, message = ""): FoldwiseError {
  return new FoldwiseError("KAGGLE_CLOSED", {
    problem: `"${slug}" is closed to submissions.${quote(message)}`,
    remedy: "Pass --no-submit to solve it with a local score only.",
  });
}
