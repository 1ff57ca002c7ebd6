// The package's only door to TypeBox's values. Types may be imported from "@sinclair/typebox" anywhere.
import { Type as HostType } from "@sinclair/typebox";

// Pi serves TypeBox itself, at no cost in start-up time. OMP serves a look-alike whose schemas are functions, and no
// `Value`, so there our own copy is loaded.
const served = typeof HostType.String() === "object";

export const Type: typeof HostType = served
  ? HostType
  : ((await import("own-typebox")).Type as unknown as typeof HostType);
export const { Value } = (
  served ? await import("@sinclair/typebox/value") : await import("own-typebox/value")
) as typeof import("@sinclair/typebox/value");
