import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    projects: [
      { test: { name: "unit", include: ["tests/**/*.test.ts"], exclude: ["tests/package/**"], testTimeout: 120_000 } },
      // These install from the npm registry, so they stay out of `npm test`.
      { test: { name: "package", include: ["tests/package/*.test.ts"], testTimeout: 600_000, hookTimeout: 600_000 } },
    ],
  },
});
