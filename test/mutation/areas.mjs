// The code that is mutated, and the tests that must notice. The first failure ends a mutant, so the quickest come first.
const unit = (...names) => names.map((name) => `test/${name}.unit.test.ts`);

export const AREAS = {
  editors: {
    mutate: ['src/system/documents/*.ts'],
    tests: unit('system/text-edit', 'system/toml', 'system/json-document', 'system/edit-settings', 'system/user-file'),
  },
  pricing: {
    mutate: ['src/analyze/cost/*.ts'],
    tests: unit('analyze/pricing', 'analyze/uses'),
  },
  requests: {
    mutate: ['src/import/{recorded,superseded}.ts', 'src/log/request-lines.ts', 'src/analyze/tables/request-rows.ts'],
    tests: unit('log/requests', 'import/recorded', 'import/superseded'),
  },
  verdicts: {
    mutate: ['src/improve/savings/*.ts'],
    tests: unit('improve/savings', 'improve/savings-verdicts'),
  },
  replay: {
    mutate: ['src/rules/replay/*.ts'],
    tests: unit('rules/replay-parts', 'rules/replay-bills', 'rules/replay'),
  },
};
