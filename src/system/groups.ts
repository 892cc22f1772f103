/** Adds an item to the list that a map holds for a key. */
export function pushTo<Key, Item>(groups: Map<Key, Item[]>, key: Key, item: Item): void {
  if (!groups.get(key)?.push(item)) groups.set(key, [item]);
}

export function groupBy<Key, Item>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) pushTo(groups, keyOf(item), item);
  return groups;
}

/** A figure that is unknown adds nothing. */
export const sumOver = <Item>(items: Item[], figure: (item: Item) => number | null | undefined): number =>
  items.reduce((sum, item) => sum + (figure(item) ?? 0), 0);
