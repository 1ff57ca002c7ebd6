// Lost names: identifiers that a reply uses, which were earlier in the recording but are not in its request.
import { shows, visibleText } from "../src/replay/cost/recording.ts";

/** Words that look like code: eight characters or more, with a hump, an underscore or a digit. */
function namesIn(message) {
  const words = new Set(visibleText(message).match(/[A-Za-z_]\w{7,}/g));
  return [...words].filter((word) => /[a-z][A-Z]|[A-Za-z]_[A-Za-z]|\d/.test(word));
}

const reused = new WeakMap();

function findReused(turns) {
  const known = new Set();
  const learn = (messages) => {
    for (const name of messages.flatMap(namesIn)) known.add(name);
  };
  for (const turn of turns) {
    learn(turn.inputs);
    reused.set(
      turn,
      namesIn(turn.reply).filter((name) => known.has(name)),
    );
    learn([turn.reply, ...turn.results]);
  }
}

export function countNames(turn, request, turns) {
  if (!reused.has(turn)) findReused(turns);
  const names = reused.get(turn);
  return { names: names.length, lostNames: names.filter((name) => !shows(request, name)).length };
}
