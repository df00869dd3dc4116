/** Something worked out from the files, with the reason that `inspect` shows. */
export interface Finding<T> {
  value: T;
  reason: string;
  isGuess: boolean;
}

export const known = <T>(value: T, reason: string): Finding<T> => ({ value, reason, isGuess: false });
export const guessed = <T>(value: T, reason: string): Finding<T> => ({ value, reason, isGuess: true });
