import { defineFamily } from "./family.js";
import { deepTraits } from "./shared/deep.js";

export const deepfm = defineFamily({
  ...deepTraits,
  name: "deepfm",
  description: "DeepFM, with every column a field. It needs PyTorch.",
  presets: ({ isRanking }) => (isRanking ? [{ name: "deepfm", place: { order: 40, share: 1.5 }, params: {} }] : []),
});
