import { applyCandidates } from '../../src/improve/decisions/decide.ts';

export const applyCandidate = async (chosen, options?) => (await applyCandidates([chosen], options))[0];
