// Takes the steps with a model that the user's Pi can reach.
import { join } from "node:path";
import { type Api, isContextOverflow, type Model, retryAssistantCall } from "@earendil-works/pi-ai";
import { createAgentSessionServices, type ModelRuntime } from "@earendil-works/pi-coding-agent";
import { textOf } from "../../src/projections/session/messages.ts";
import { count, formatNumber, sum, tokensOfText } from "../../src/projections/text.ts";
import { wholeText } from "./prompts.ts";
import { MODEL_FILE, REPLY_FILE, type Standing, type Step, save } from "./steps.ts";

/** Rough sizes of what is not written yet: a reply, and the questions or answers that a later prompt lists. */
const REPLY_TOKENS = { questions: 3000, answer: 1000, grade: 600 };
const LISTED_TOKENS = { answer: 1000, grade: 6000 };
const RETRY = { enabled: true, maxRetries: 3, baseDelayMs: 2000 };

/** The step cannot be taken with this model, though others can. */
export class StepFailure extends Error {}

export interface Reached {
  name: string;
  model: Model<Api>;
  runtime: ModelRuntime;
}

export async function reach(name: string): Promise<Reached> {
  // Extensions may add providers, so they are loaded: the user's own, and no project's.
  const { modelRuntime: runtime } = await createAgentSessionServices({ cwd: import.meta.dirname });
  const [provider = "", ...id] = name.split("/");
  const model = runtime.getModel(provider, id.join("/"));
  if (!model) throw new Error(`Pi has no model "${name}". Give provider/id, as \`pi --list-models\` shows them.`);
  if (!(await runtime.checkAuth(provider)))
    throw new Error(`Pi has no key or login for ${provider}. See /login in Pi.`);
  return { name, model, runtime };
}

/** What the remaining steps will cost, in a sentence. Undefined when there are none. */
export function estimate({ name, model }: Reached, standings: readonly Standing[]): string | undefined {
  const calls = standings
    .filter(({ marks }) => !marks)
    .flatMap(({ point, open, unanswered }) => [
      ...open
        .filter(({ kind }) => kind === "questions")
        .map(({ prompt }) => ({ input: tokensOfText(wholeText(prompt)), output: REPLY_TOKENS.questions })),
      ...unanswered.map((arm) => ({
        input: tokensOfText(point.contexts[arm].text) + LISTED_TOKENS.answer,
        output: REPLY_TOKENS.answer,
      })),
      { input: LISTED_TOKENS.grade, output: REPLY_TOKENS.grade },
    ]);
  if (calls.length === 0) return undefined;
  const [input, output] = [sum(calls, (call) => call.input), sum(calls, (call) => call.output)];
  const usd = (input * model.cost.input + output * model.cost.output) / 1e6;
  const price = usd > 0 ? `about $${usd.toFixed(2)}` : "at no price that Pi knows";
  const tooLong = calls.filter((call) => call.input > model.contextWindow).length;
  return (
    `Estimate: ${count(calls.length, "call")} to ${name}, ${formatNumber(input)} tokens in and ${formatNumber(output)} out, ${price}. ` +
    `That is at four characters a token; some models count up to twice as many.` +
    (tooLong > 0 ? ` Its window is too small for ${tooLong} of the calls.` : "")
  );
}

/** Saves the model's reply, and tells `spend` of each call. A reply that cannot be read is asked for once more. */
export async function ask({ name, model, runtime }: Reached, step: Step, spend: (usd: number) => void): Promise<void> {
  const prompt = wholeText(step.prompt);
  const tooLong = `the prompt, of about ${count(tokensOfText(prompt), "token")}, does not fit the window of ${name}`;
  if (tokensOfText(prompt) > model.contextWindow) throw new StepFailure(tooLong);
  let cause = "";
  for (let attempt = 0; attempt < 2; attempt++) {
    const content = cause ? `${prompt}\nAn earlier reply was refused, because ${cause}.` : prompt;
    const request = { messages: [{ role: "user" as const, content, timestamp: Date.now() }] };
    const call = () => runtime.completeSimple(model, request, { cacheRetention: "none" });
    const reply = await retryAssistantCall(call, RETRY, undefined);
    spend(reply.usage.cost.total);
    if (isContextOverflow(reply, model.contextWindow)) throw new StepFailure(tooLong);
    if (reply.stopReason === "error" || reply.stopReason === "aborted") {
      throw new Error(`${name} failed: ${reply.errorMessage}. Run the same command to go on from here.`);
    }
    try {
      step.read(textOf(reply));
    } catch (error) {
      cause = (error as Error).message;
      save(join(step.folder, "refused.txt"), textOf(reply));
      continue;
    }
    save(join(step.folder, MODEL_FILE), `${name}\n`);
    save(join(step.folder, REPLY_FILE), textOf(reply));
    return;
  }
  throw new StepFailure(`the reply of ${name} was refused twice, because ${cause}. See refused.txt there`);
}
