export const code = (value: unknown): string => `\`${value}\``;
