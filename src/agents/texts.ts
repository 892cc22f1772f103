// What was said in an agent's threads. It is read from the agent's own history each time, and Tandem keeps none of it.

/** A prompt, and what came of it. */
export interface Exchange {
  /** Absent in a history that has no turn ids. */
  turnId?: string;
  time: number;
  prompt: string;
  answer?: string;
  /** The paths that the agent's editing tools were given. */
  files: string[];
}

export interface ToolCall {
  /** As in its request. */
  contextId: string;
  time: number;
  tool: string;
  /** The shell script that it ran. */
  script?: string;
  /** The file that it read, and which part. */
  read?: { file: string; part: string };
  /** Of its output. */
  bytes: number;
  /** The id of the command that it left running. */
  started?: string;
  /** The id of the command that it checked on. Empty if the call does not show it. */
  polled?: string;
}

/** A thread whose history is gone has no title, no prompts and no exchanges. */
export interface ThreadTexts {
  /** The name that the agent's own picker shows. */
  title(threadId: string): string | undefined;
  /** Whether `test` accepts one of the prompts. They come oldest first, and the reading ends with the one accepted. */
  somePrompt(threadId: string, test: (prompt: string) => boolean): boolean;
  exchanges(threadId: string): Exchange[];
  /** Those of the given contexts of the thread, each context's in order. */
  calls(threadId: string, contextIds: string[]): ToolCall[];
  /** The ids of the tool calls that it and its subagents made. Absent where delegations are not logged by such ids. */
  toolUseIds?(threadId: string): Set<string>;
}
