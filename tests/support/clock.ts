// Pi and the extension both read `Date`, so shifting it moves time for the whole process.
const RealDate = Date;
let offsetMs = 0;
const now = () => RealDate.now() + offsetMs;

globalThis.Date = new Proxy(RealDate, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [now()], newTarget),
  get: (target, key) => (key === "now" ? now : target[key]),
});

export function advanceClock(ms) {
  offsetMs += ms;
}
