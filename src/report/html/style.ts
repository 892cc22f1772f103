export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --line: #e1e4ea; --well: #f1f3f6; --ink: #171b24; --quiet: #5b6474;
  --high: #c9303a; --medium: #d98a0b; --low: #7b8597; --ok: #7cc4a2; --rest: #7b8597; --faint: #c3cad6;
  --series-1: #3b6fe0; --series-2: #f08c2e; --series-3: #17a398; --series-4: #9560d9; --series-5: #e0609a; --series-6: #a3a31c;
  --accent: #2f5fcc; --tint: #e6edfd; --bar: #3b6fe026;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, "Liberation Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1218; --card: #181c25; --line: #2a303d; --well: #0f1218; --ink: #e7eaf0; --quiet: #9aa4b5;
    --high: #f4707a; --medium: #eab04c; --low: #8792a5; --ok: #3a8467; --rest: #8792a5; --faint: #4a5365;
    --series-1: #6594f7; --series-2: #f2a053; --series-3: #35bfb3; --series-4: #b088ee; --series-5: #ee82b3; --series-6: #c2c246;
    --accent: #8aaefa; --tint: #222f4d; --bar: #6594f72e;
  }
}
* { box-sizing: border-box; margin: 0; }
html { scroll-padding-top: 110px; }
body {
  background: var(--page); color: var(--ink); overflow-wrap: anywhere;
  font: 15px/1.5 -apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif;
}
main { max-width: 1120px; margin: auto; padding: 24px 24px 48px; }
h1 { font-size: 28px; letter-spacing: -0.02em; }
h1 span { margin-left: 6px; color: var(--quiet); font-size: 20px; font-weight: 400; letter-spacing: 0; white-space: nowrap; }
h2 { margin-top: 28px; font-size: 18px; }
h3 { font-size: 16px; }
section > * + *, main > :is(figure, section), header + .tiles { margin-top: 10px; }
footer { margin-top: 28px; }
ul { padding: 0; list-style: none; }
button { padding: 0; border: 0; background: none; color: inherit; font: inherit; text-align: inherit; cursor: pointer; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; border-radius: 3px; }
code, .edit { font: 13px/1.5 var(--mono); }
.quiet, time, dt { color: var(--quiet); font-size: 13.5px; font-weight: 400; }
h2 .quiet, time { margin-left: 6px; }
.narrowed .whole h2::after { content: "for the whole window"; margin-left: 10px; color: var(--quiet); font-size: 13.5px; font-weight: 400; }
.card { min-width: 0; padding: 14px 18px; border: 1px solid var(--line); border-radius: 10px; background: var(--card); break-inside: avoid; }
.notice { margin-bottom: 18px; padding: 8px 14px; border-radius: 8px; background: color-mix(in srgb, var(--medium) 16%, transparent); font-size: 13.5px; }

nav {
  position: sticky; top: 0; z-index: 2; display: flex; flex-wrap: wrap; gap: 6px 8px; align-items: center;
  margin: 0 -8px; padding: 10px 8px; background: var(--page); font-size: 13.5px;
}
nav output { margin-left: auto; font-size: 16px; font-weight: 650; }
.dates { color: var(--quiet); white-space: nowrap; }
.chip, .dates input { padding: 3px 10px; border: 1px solid var(--line); border-radius: 7px; background: var(--card); color: var(--ink); font: inherit; }
.chip:hover { border-color: var(--accent); }
.chip.on, .chosen > * { --card: var(--tint); background: var(--card); }
dialog { width: min(1072px, 100% - 24px); max-width: none; margin: auto; padding: 0; border: 0; border-radius: 10px; background: none; color: inherit; }
dialog::backdrop { background: rgb(10 12 18 / 0.55); }
dialog > .chip { position: absolute; top: 12px; right: 14px; font-size: 13.5px; }
dialog figcaption, dialog .item h3 { padding-right: 64px; }

.advice { display: grid; grid-template-columns: 1fr 1.08fr; gap: 6px 24px; align-items: start; padding-block: 11px; border-left: 4px solid var(--tone); }
.advice > h3 { grid-column: 1 / -1; }
.advice > h3 > * { display: flex; gap: 2px 10px; align-items: baseline; width: 100%; }
.advice > h3 > button::after { content: "+"; width: 12px; flex: none; color: var(--quiet); font-weight: 400; }
.advice > h3 > [aria-expanded=true]::after { content: "\\2212"; }
.advice > div { min-width: 0; padding-bottom: 4px; } .advice p + p:not(.edit), .advice .command + p { margin-top: 5px; }
.advice figure.card { margin-bottom: 10px; padding: 0; border: 0; } .advice figure h3 { font-size: 14px; }
/* Each stop of the slider stands under its bar. */
.advice input { display: block; width: calc(100% - 100% / var(--stops) + 16px); height: 24px; margin: auto; accent-color: var(--series-1); cursor: pointer; }
.advice:has(input) .drawing { cursor: pointer; }
.advice .trade { margin-top: 2px; text-align: center; }
.behind { margin-top: 6px; } .behind li { display: flex; gap: 8px; } .behind b { flex: 0 0 30px; font-weight: 400; text-align: right; white-space: nowrap; }
.behind button, .more button { color: var(--accent); } .behind button:hover, .more button:hover { text-decoration: underline; }
.high, .harm { --tone: var(--high); } .medium { --tone: var(--medium); } .low { --tone: var(--low); }
.number { color: var(--quiet); } .number::after { content: "."; }
.severity {
  margin-left: auto; padding: 2px 9px; border-radius: 9px; background: color-mix(in srgb, var(--tone) 18%, transparent);
  font-size: 12.5px; font-weight: 600; white-space: nowrap;
}
.severity:empty { background: none; }
.command { padding: 8px 12px; border: 1px solid var(--line); border-radius: 7px; background: var(--well); white-space: pre-wrap; }
.command span { display: inline-block; }
.command code { font-size: 12px; user-select: all; -webkit-user-select: all; }
.edit { margin: 5px 13px 0; color: var(--quiet); font-size: 11.5px; }
.item .command { margin-top: 8px; }
.harm h2 { color: var(--tone); } .harm .card { border-left: 4px solid var(--tone); }

.tiles { display: flex; flex-wrap: wrap; gap: 10px; }
.tiles .card { flex: 1 0 108px; padding: 10px 14px; }
.tiles dt + dd { font-size: 22px; font-weight: 650; line-height: 1.3; }
.tiles .quiet { font-size: 12px; }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 440px), 1fr)); gap: 10px; }
.charts > .wide { grid-column: 1 / -1; }
.breakdowns { display: flex; flex-wrap: wrap; gap: 10px; } .breakdowns > * { flex: 1 1 340px; }
figcaption { margin-bottom: 6px; } figcaption h3 { display: inline; margin-right: 4px; }
#threads figcaption h3, dialog figcaption h3 { display: block; }
.plot { display: block; width: 100%; height: auto; overflow: visible; font-family: inherit; font-size: 11.5px; }
.plot text { fill: var(--quiet); }
.bars { display: grid; min-width: 0; } .bars .plot { touch-action: pan-y; user-select: none; -webkit-user-select: none; }
nav ~ * .slots { cursor: crosshair; } .slots rect:hover { fill: var(--ink); fill-opacity: 0.07; }
figure > p, figure > .command { margin-top: 8px; font-size: 14px; }
.drawing + .drawing { display: none; }
.legend { display: flex; flex-wrap: wrap; gap: 0 14px; margin-top: 4px; font-size: 13px; }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 5px; border-radius: 3px; }

/* The shade at the edge shows only while there is more to scroll to. */
.sheet {
  padding: 0; overflow-x: auto;
  background: linear-gradient(var(--card), var(--card)) right / 24px 100% no-repeat local,
    linear-gradient(to left, var(--faint), transparent) right / 18px 100% no-repeat, var(--card);
}
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 7px 16px 7px 0; font-weight: 400; text-align: left; white-space: nowrap; }
thead th { color: var(--quiet); font-size: 12.5px; font-weight: 600; }
[aria-sort] { color: var(--ink); } [aria-sort] button::after { content: " \\2193"; } [aria-sort=ascending] button::after { content: " \\2191"; }
tbody tr > *, .more { border-top: 1px solid var(--line); }
.choice, .chosen { cursor: pointer; } .choice:hover > * { --card: var(--well); background: var(--card); }
.chosen > * { font-weight: 600; }
.right { width: 8.5%; text-align: right; }
.right + :not(.right) { padding-left: 18px; }
tr > :first-child { min-width: 112px; padding-left: 16px; background: var(--card); white-space: normal; }
tbody tr > th:first-child { background: linear-gradient(var(--bar), var(--bar)) 0 / var(--part, 0) calc(100% - 10px) no-repeat, var(--card); }
.breakdowns :is(th, td):not(:last-child) { padding-right: 12px; }
/* The name takes what the figures leave, and is cut there. */
.breakdowns tr > :first-child { width: 100%; max-width: 0; }
.breakdowns tbody th > :first-child { display: block; max-width: 100%; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.more { position: sticky; left: 0; padding: 7px 16px; color: var(--quiet); font-size: 13px; }

@media (max-width: 760px) {
  .advice { grid-template-columns: 1fr; }
  tr > :first-child { position: sticky; left: 0; }
}
@media (max-width: 480px) {
  main { padding: 18px 12px 32px; }
  .card:not(.sheet) { padding-inline: 14px; }
  .tiles .card { flex-basis: 40%; }
  .advice > h3 > * { flex-wrap: wrap; } .advice > h3 > * > :first-child { width: 100%; } .severity { margin: 0 auto 0 0; }
  .dates input { padding-inline: 4px; }
  th, td { padding-right: 12px; } tr > :first-child { padding-left: 14px; }
  [data-table=threads] tr > :is(:nth-child(3), :nth-child(4), :nth-child(5), :nth-child(7)) { display: none; }
  [data-table=threads] th > button { max-width: 38vw; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; vertical-align: top; }
  .drawing:has(+ .drawing) { display: none; } .drawing + .drawing { display: block; }
}
`;
