import type { SelectItem } from "@earendil-works/pi-tui";
import { getSelectListTheme, Input, SelectList } from "../../pi.ts";
import { printable } from "../../projections/terminal-text.ts";
import { wrapAtMost } from "../terminal.ts";
import type { Screen, Stage } from "./screen.ts";

const LIST_ROWS = 8;

interface Question {
  title: string;
  about?: string;
}

/** The answer keeps its rows, and the explanation gets what is left. */
function asked(stage: Stage, { title, about }: Question, answer: readonly string[], width: number, height: number) {
  const room = Math.max(1, height - answer.length - 2);
  const explanation = about ? wrapAtMost(printable(about), width, room) : [];
  return [stage.theme.bold(title), ...explanation.map((row) => stage.theme.fg("muted", row)), "", ...answer];
}

export function choiceScreen(
  stage: Stage,
  question: Question,
  items: SelectItem[],
  onChoice: (value: string) => void,
): Screen {
  const list = new SelectList(items, LIST_ROWS, getSelectListTheme());
  list.onSelect = ({ value }) => onChoice(value);
  return {
    hints: [
      ["↑↓", "move"],
      ["enter", "choose"],
    ],
    render: (width, height) => asked(stage, question, list.render(width), width, height),
    handleInput: (data) => list.handleInput(data),
  };
}

/** No is selected first, and leaving the screen in any other way is a no too. */
export function confirm(stage: Stage, title: string, about: string): Promise<boolean> {
  return new Promise((resolve) => {
    const items = ["No", "Yes"].map((label) => ({ value: label, label }));
    const screen = choiceScreen(stage, { title, about }, items, (value) => {
      resolve(value === "Yes");
      stage.back();
    });
    stage.open(screen, () => resolve(false));
  });
}

export function inputScreen(
  stage: Stage,
  question: Question & { verb: string },
  value: string,
  onSubmit: (text: string) => void,
): Screen {
  const input = new Input();
  // As a paste, because older versions of Pi leave the cursor in front of a value that is set.
  input.handleInput(`\x1b[200~${printable(value)}\x1b[201~`);
  input.onSubmit = onSubmit;
  return {
    hints: [["enter", question.verb]],
    render(width, height) {
      input.focused = stage.focused;
      return asked(stage, question, input.render(width), width, height);
    },
    handleInput: (data) => input.handleInput(data),
  };
}
