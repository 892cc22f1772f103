import { expect, test } from 'vitest';
import { repoPath } from '../support/scratch.ts';
import { countPrompts } from '../support/skill-paths.ts';
import { createWorld, lacks } from '../support/world.ts';

test.skipIf(lacks('tmux'))(
  'Claude Code asks only before a turn that no skill is approving, and gets each finding once',
  { timeout: 300_000 },
  async () => {
    const world = createWorld();
    const paths = {};
    for await (const path of countPrompts(
      world,
      ['review', 'job', 'collab', 'supervise', 'cerberus'],
      repoPath('dist', 'tandem.js'),
    ))
      paths[path.name] = { asked: path.asked, conversation: JSON.stringify(path.messages) };

    for (const name of ['review', 'job', 'collab']) {
      expect(paths[name].asked, name).toEqual([]);
      expect(paths[name].conversation.match(/Misspelt/g), name).toHaveLength(1);
    }
    expect(paths.cerberus).toEqual({ asked: [], conversation: expect.stringContaining('- Go (h1, h2, h3)') });
    // This session began with /clear and names no id, so its wakes also show that the server found the right one.
    expect(paths.supervise.asked).toEqual(['codex-watch reply']);
    expect(paths.supervise.conversation).toMatch(/needsWait\W+false.*Call the codex-event tool/);
  },
);
