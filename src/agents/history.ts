// What Tandem needs of an agent's own record of its work.

export interface History {
  /** The account that a turn started now would draw on. Absent for an agent whose history names none. */
  currentAccount?(): string;
}
