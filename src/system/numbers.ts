/** `grouped(12345)` is "12,345". */
export function grouped(amount: number): string {
  return String(Math.round(amount)).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** Two figures, which is all that an estimate deserves: "870", "41k", "1.2M". */
export function roughly(amount: number, figures = 2): string {
  const rounded = Number(amount.toPrecision(figures));
  if (rounded >= 1e9) return `${rounded / 1e9}B`;
  if (rounded >= 1e6) return `${rounded / 1e6}M`;
  return rounded >= 1e3 ? `${rounded / 1e3}k` : String(Math.round(rounded));
}

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}
