import type { History } from '../history.ts';
import { listRollouts } from './rollout/files.ts';

// Most imports find nothing new, and need not load the readers.
export const codexHistory: History = {
  listFiles: listRollouts,
  async reader(paths) {
    const [{ readRollout }, { relativesAmong }] = await Promise.all([
      import('./rollout/reader.ts'),
      import('./rollout/copies.ts'),
    ]);
    const relatives = relativesAmong(paths);
    return (path, end, from) => readRollout(path, { end, from, relatives });
  },
  fingerprintReader: async (paths) => (await import('./rollout/messages.ts')).fingerprintReader(paths),
};
