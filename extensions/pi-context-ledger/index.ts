// Pi's start screen names an extension after the folder of its `index.ts`.
export { default } from "../../src/extension.ts";
