import { UserError } from '../system/errors.ts';

/** In the environment of every agent that Tandem starts. */
export const NESTING_MARK = { TANDEM_TURN: '1' };

/** Two agents that could call each other could loop, or lend each other rights. */
export function refuseNestedTurn(): void {
  if (!process.env.TANDEM_TURN) return;
  throw new UserError('A turn that Tandem started cannot delegate through Tandem.', 'Do this work yourself.');
}
