// What is loaded only where an older package has left something behind.
export { findRivals } from "./rivals.ts";
export { takeOverPccSettings } from "./settings.ts";
export { savedFormatTranslators } from "./translators.ts";
