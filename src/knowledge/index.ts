export { type Addition, addToKnowledge, saveNote } from "./add.js";
export { type Excerpt, type KnowledgeBase, type KnowledgeOptions, openKnowledge } from "./base.js";
export { checkEmbeddings, type EmbeddingsCheck } from "./check.js";
export { matchRecipes, type RecipeColumn, type RecipeIdea } from "./match-recipes.js";
export { readNotebooks } from "./notebooks.js";
export { type Recipe, readRecipes } from "./recipes.js";
export type { EmbeddingService } from "./service-embedder.js";
