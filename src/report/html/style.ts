export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --line: #e1e4ea; --well: #f1f3f6; --ink: #171b24; --quiet: #5b6474;
  --high: #c9303a; --medium: #d98a0b; --low: #7b8597; --ok: #7cc4a2; --rest: #7b8597; --faint: #c3cad6;
  --series-1: #3b6fe0; --series-2: #f08c2e; --series-3: #17a398; --series-4: #9560d9; --series-5: #e0609a; --series-6: #a3a31c;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, "Liberation Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1218; --card: #181c25; --line: #2a303d; --well: #0f1218; --ink: #e7eaf0; --quiet: #9aa4b5;
    --high: #f4707a; --medium: #eab04c; --low: #8792a5; --ok: #3a8467; --rest: #8792a5; --faint: #4a5365;
    --series-1: #6594f7; --series-2: #f2a053; --series-3: #35bfb3; --series-4: #b088ee; --series-5: #ee82b3; --series-6: #c2c246;
  }
}
* { box-sizing: border-box; margin: 0; }
body {
  background: var(--page); color: var(--ink); overflow-wrap: anywhere;
  font: 15px/1.5 -apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif;
}
main { max-width: 1120px; margin: auto; padding: 28px 24px 48px; }
h1 { font-size: 28px; letter-spacing: -0.02em; }
h1 span { margin-left: 6px; color: var(--quiet); font-size: 20px; font-weight: 400; letter-spacing: 0; white-space: nowrap; }
h2 { margin-top: 26px; font-size: 18px; }
h3 { font-size: 16px; }
section > * + * { margin-top: 10px; }
footer { margin-top: 28px; }
ul, ol { padding: 0; list-style: none; }
code, .edit { font: 13px/1.5 var(--mono); }
.quiet, time, dt { color: var(--quiet); font-size: 13.5px; font-weight: 400; }
h2 .quiet, time { margin-left: 6px; }
.card { min-width: 0; padding: 14px 18px; border: 1px solid var(--line); border-radius: 10px; background: var(--card); break-inside: avoid; }
.notice { margin-bottom: 18px; padding: 8px 14px; border-radius: 8px; background: color-mix(in srgb, var(--medium) 16%, transparent); font-size: 13.5px; }

.advice { display: grid; grid-template-columns: 1fr 1.08fr; gap: 8px 20px; align-items: start; border-left: 4px solid var(--tone); }
.advice > div { min-width: 0; } .advice p:not(.edit) { margin-top: 5px; }
.advice figure.card { margin-bottom: 10px; padding: 0; border: 0; } .advice figure h3 { font-size: 14px; }
.behind { margin-top: 6px; } .behind code { margin-right: 8px; font-size: 12px; user-select: all; -webkit-user-select: all; }
.high, .harm { --tone: var(--high); } .medium { --tone: var(--medium); } .low { --tone: var(--low); }
.number { color: var(--quiet); } .number::after { content: "."; }
.severity {
  margin-left: 4px; padding: 2px 8px; border-radius: 9px; background: color-mix(in srgb, var(--tone) 18%, transparent);
  font-size: 11.5px; font-weight: 600; vertical-align: 2px; white-space: nowrap;
}
.command { padding: 8px 12px; border: 1px solid var(--line); border-radius: 7px; background: var(--well); white-space: pre-wrap; }
.command span { display: inline-block; }
.command code { font-size: 12px; user-select: all; -webkit-user-select: all; }
.edit { margin: 5px 13px 0; color: var(--quiet); font-size: 11.5px; }
.item .command { margin-top: 8px; }
.harm h2 { color: var(--tone); } .harm .card { border-left: 4px solid var(--tone); }

.tiles { display: flex; flex-wrap: wrap; gap: 10px; }
.tiles .card { flex: 1 0 108px; padding: 10px 14px; }
.tiles dt + dd { font-size: 22px; font-weight: 650; line-height: 1.3; }
.tiles .quiet { font-size: 12px; } .tiles b { color: var(--ink); }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 440px), 1fr)); gap: 10px; }
section.charts { align-items: start; } section.charts > * { margin-top: 0; }
section.charts tr > :first-child { overflow-wrap: anywhere; }
figcaption { margin-bottom: 6px; } figcaption h3 { display: inline; margin-right: 4px; }
.plot { display: block; width: 100%; height: auto; overflow: visible; font-family: inherit; font-size: 11.5px; }
.plot text { fill: var(--quiet); }
figure > p, figure > .command { margin-top: 8px; font-size: 14px; }
.narrow { display: none; }
.legend { display: flex; flex-wrap: wrap; gap: 0 14px; margin-top: 4px; font-size: 13px; }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 5px; border-radius: 3px; }

/* The shade at the edge shows only while there is more to scroll to. */
.sheet {
  padding: 0; overflow-x: auto;
  background: linear-gradient(var(--card), var(--card)) right / 24px 100% no-repeat local,
    linear-gradient(to left, var(--faint), transparent) right / 18px 100% no-repeat, var(--card);
}
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 7px 18px 7px 0; text-align: left; white-space: nowrap; }
th { color: var(--quiet); font-size: 12.5px; font-weight: 600; }
td { border-top: 1px solid var(--line); }
.figure { width: 8.5%; text-align: right; }
.figure + .words { padding-left: 18px; }
tr > :first-child { position: sticky; left: 0; min-width: 136px; padding-left: 18px; background: var(--card); white-space: normal; }

.threads { padding-block: 0; }
.threads li { display: grid; grid-template-columns: 1fr 22%; gap: 16px; align-items: center; padding: 8px 0; }
.threads li + li { border-top: 1px solid var(--line); }
.threads b + code { margin-left: 4px; color: var(--quiet); font-size: 12px; }
.amount { font-size: 14px; text-align: right; }
.amount i { display: block; height: 4px; margin-left: auto; border-radius: 2px; background: var(--series-1); }

@media (max-width: 760px) { .advice { grid-template-columns: 1fr; } }
@media (max-width: 480px) {
  main { padding: 18px 12px 32px; }
  .card:not(.sheet) { padding-inline: 14px; }
  .tiles .card { flex-basis: 40%; }
  .threads li { grid-template-columns: 1fr 40px; gap: 8px; } .threads code { font-size: 12px; }
  th, td { padding-right: 12px; } tr > :first-child { padding-left: 14px; }
  .wide { display: none; } .narrow { display: block; }
}
`;
