import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

const SLOW = /\/(install|search|resume|ray|contract|cli|(\w+-)?run)\.test\.ts$/;

/** With no timings from an earlier run Vitest goes by file size, and would end on one long file and an idle core. */
class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) =>
      -Number(moduleId.includes("/install.")) - Number(SLOW.test(moduleId));
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/prepare-python.ts", "test/support/compile.ts"],
    setupFiles: ["test/support/clear-keys.ts"],
    // A whole run starts workers of its own, and more at once would starve them.
    maxWorkers: 2,
    sequence: { sequencer: SlowFirst },
    // Only to end a hang. A slow machine takes over two minutes for some runs.
    testTimeout: 300_000,
    hookTimeout: 120_000,
  },
});
