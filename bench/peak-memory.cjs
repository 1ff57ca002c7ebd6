// Loaded ahead of a timed `pi`. An extension would not do: bare Pi would then pay for the loader of extensions.
process.on("exit", () => require("node:fs").writeSync(3, String(process.resourceUsage().maxRSS)));
