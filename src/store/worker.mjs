// Node refuses TypeScript under node_modules, so the thread starts here and loads its code through jiti.
import { createJiti } from "jiti";

await createJiti(import.meta.url).import("./worker-main.ts");
