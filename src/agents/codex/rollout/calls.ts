// Follows a rollout's tool calls to their outputs.
import type { ToolOutput } from '../../../log/request.ts';
import type { ToolUse } from '../../context.ts';
import { isSkillUse } from '../../context.ts';
import type { CallFacts } from './outputs.ts';
import { toOutput } from './outputs.ts';
import { isRefetch, subjectsOf } from './refetch.ts';

const ASKED = /"max_output_tokens"\s*:\s*(\d+)/;

interface OpenCall extends CallFacts {
  subjects?: string[];
}

/** Plain data, so that a reader can save it with its position. */
export interface CallState {
  /** The calls whose outputs are still to come, in order. */
  open: OpenCall[];
  /** What the cut outputs of the latest response were of. */
  justCut: string[];
  /** What the model has been going back for since it last did anything else. */
  wanted: string[];
}

export const noCalls = (): CallState => ({ open: [], justCut: [], wanted: [] });

export class Calls {
  /** Text is never saved, and is hashed only when that is needed. */
  private readonly inputs = new WeakMap<OpenCall, string>();

  constructor(private readonly saved: { calls: CallState }) {}

  private subjectsOf(call: OpenCall): string[] {
    call.subjects ??= subjectsOf(this.inputs.get(call) ?? '');
    return call.subjects;
  }

  /** Returns the uses, marked if they are a refetch. `isFirst` is for the first call of a response. */
  begin(uses: ToolUse[], input: string, isFirst: boolean, followsRefetch = false): ToolUse[] {
    const { calls } = this.saved;
    if (isFirst) calls.wanted = [...new Set([...(followsRefetch ? calls.wanted : []), ...calls.justCut.splice(0)])];
    const call = { tool: uses[0]?.name ?? 'unknown', askedTokens: Number(ASKED.exec(input)?.[1]) || undefined };
    calls.open.push(call);
    this.inputs.set(call, input);
    const tools = uses.map(({ name }) => name).filter((name) => !isSkillUse(name));
    return isRefetch(tools, input, calls.wanted) ? uses.map((use) => ({ ...use, isRefetch: true })) : uses;
  }

  noteFailure(): void {
    const [call] = this.saved.calls.open;
    if (call) call.hadFailure = true;
  }

  end(line: Buffer): ToolOutput {
    const { open, justCut } = this.saved.calls;
    const call = open.shift() ?? { tool: 'unknown' };
    const output = toOutput(line, call);
    if (output.fullBytes) justCut.push(...this.subjectsOf(call));
    return output;
  }

  /** The next reading will not have the open calls' text. */
  finish(): void {
    for (const call of this.saved.calls.open) this.subjectsOf(call);
  }
}
