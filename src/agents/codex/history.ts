import type { History } from '../history.ts';
import { currentAccount } from './user-config.ts';
export const codexHistory: History = { currentAccount };
