import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/prepare-python.ts"],
    setupFiles: ["test/support/clear-keys.ts"],
    // A whole run starts workers of its own, and more at once would starve them.
    maxWorkers: 2,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
