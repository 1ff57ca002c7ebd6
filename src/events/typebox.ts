// The package's only door to TypeBox's values. Types may be imported from "@sinclair/typebox" anywhere.
import { Type as HostType, type TLiteral, type TSchema, type TUnion } from "@sinclair/typebox";

// Pi serves TypeBox itself, at no cost in start-up time. OMP serves a look-alike whose schemas are functions, and no
// `Value`, so there our own copy is loaded.
const served = typeof HostType.String() === "object";

export const Type: typeof HostType = served
  ? HostType
  : ((await import("own-typebox")).Type as unknown as typeof HostType);
export const { Value } = (
  served ? await import("@sinclair/typebox/value") : await import("own-typebox/value")
) as typeof import("@sinclair/typebox/value");

// TypeBox 1.x, which Pi serves, checks ten times as fast once a schema is compiled; 0.34 is fast enough as it is.
const COMPILER = "@sinclair/typebox/compile";
const compiler: { Compile(schema: TSchema): { Check(value: unknown): boolean } } | undefined =
  "Composite" in Type ? undefined : await import(COMPILER);

/** For a schema that a long session is checked against thousands of times. */
export function checkerOf(schema: TSchema): (value: unknown) => boolean {
  const compiled = compiler?.Compile(schema);
  return compiled ? (value) => compiled.Check(value) : (value) => Value.Check(schema, value);
}

export function oneOf<const Values extends readonly (string | number)[]>(
  ...values: Values
): TUnion<TLiteral<Values[number]>[]> {
  return Type.Union(values.map((value) => Type.Literal(value))) as TUnion<TLiteral<Values[number]>[]>;
}
