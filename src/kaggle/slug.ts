const SLUG = /^[a-z0-9][a-z0-9_-]*$/i;
const COMPETITION_PAGE = /^(?:https?:\/\/)?(?:www\.)?kaggle\.com\/(?:competitions|c)\/([^/?#]+)/i;

/** The slug in a competition's name or pasted URL, or undefined when the text is neither. */
export function competitionSlug(text: string): string | undefined {
  const name = COMPETITION_PAGE.exec(text.trim())?.[1] ?? text.trim();
  return SLUG.test(name) ? name.toLowerCase() : undefined;
}

export function competitionUrl(slug: string): string {
  return `https://www.kaggle.com/competitions/${slug}`;
}
