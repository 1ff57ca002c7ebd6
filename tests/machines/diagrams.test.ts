// After changing a machine: npm test -- tests/machines/diagrams.test.ts --update

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { compactionMachine } from "../../src/machines/compaction.ts";
import { gateMachine } from "../../src/machines/gate.ts";
import { idleMachine } from "../../src/machines/idle.ts";
import { noticesMachine } from "../../src/machines/notices.ts";
import { remindersMachine } from "../../src/machines/reminders.ts";
import { turnMachine } from "../../src/machines/turn.ts";

const MANUAL = join(import.meta.dirname, "../../docs/architecture.md");
const MACHINES = [gateMachine, compactionMachine, idleMachine, noticesMachine, remindersMachine, turnMachine];

const nameOf = (node) => node.path.join("_") || node.key;
const childrenOf = (node) => Object.values(node.states);

function labelOf({ eventType, guard, actions }) {
  const named = actions.filter((action) => typeof action === "string");
  return [eventType, guard && `[${guard.type ?? guard}]`, named.length > 0 && `/ ${named.join(", ")}`]
    .filter(Boolean)
    .join(" ");
}

/** A transition with no target is written inside its state; one on a whole region starts from "any". */
function edgesOf(node, from) {
  const transitions = [...node.transitions.values()].flat();
  const byTarget = Map.groupBy(transitions, ({ target }) => target?.[0]);
  return [...byTarget].flatMap(([target, each]) => {
    const labels = each.map(labelOf);
    if (!target) return labels.map((label) => `${from}: ${label}`);
    // Only transitions with no action share an arrow, since a comma also separates actions.
    const arrows = labels.some((label) => label.includes("/")) ? labels : [labels.join(", ")];
    return arrows.map((label) => `${from} --> ${nameOf(target)}: ${label}`);
  });
}

function regionOf(node) {
  const any = `${nameOf(node)}_any`;
  return [
    `[*] --> ${nameOf(node.initial.target[0])}`,
    ...(node.transitions.size > 0 ? [`${any}: any`, ...edgesOf(node, any)] : []),
    ...childrenOf(node).flatMap((state) => [`${nameOf(state)}: ${state.key}`, ...edgesOf(state, nameOf(state))]),
  ];
}

function diagramOf({ root }) {
  const boxed = (region) => [`state ${region.key} {`, ...regionOf(region).map((line) => `  ${line}`), "}"];
  const lines = root.type === "parallel" ? childrenOf(root).flatMap(boxed) : regionOf(root);
  return ["stateDiagram-v2", ...lines.map((line) => `  ${line}`)].join("\n");
}

test("the manual's diagrams are those of the machines", async () => {
  let manual = readFileSync(MANUAL, "utf8");
  for (const machine of MACHINES) {
    const block = new RegExp(`(?<=%% generated from the ${machine.id} machine\\n)[^\`]*`);
    expect(manual).toMatch(block);
    manual = manual.replace(block, () => `${diagramOf(machine)}\n`);
  }
  await expect(manual).toMatchFileSnapshot(MANUAL);
});
