/* The page about a comparison. testbed/pages/comparison.c makes its data. */
/* global element, embeddedData, figure, parsedSvg, preformatted, setTitle, table, verdict */
'use strict';

function interval({low, high}, format) {
  return low === null ? '-' : `${format(low)} to ${format(high)}`;
}

function tableOf(rows) {
  const value = number => String(Number(number.toPrecision(4)));
  const times = ratio =>
    ratio === null ? '-' : `${ratio < 0.1 ? ratio.toPrecision(2) : ratio.toFixed(2)}x`;
  const inSeries = cellOf => row => row.in_series ? cellOf(row.in_series) : '';
  const columns = [
    ['variant', row => row.variant],
    ['median', row => row.cells.median],
    ['95% interval', row => interval(row.median_interval, value)],
    ['spread', row => row.cells.spread],
    ['speed-up', row => row.cells.speed_up],
    ['95% interval', row => interval(row.speed_up_interval, times)],
    ['against', row => row.against],
    ['over the first series', inSeries(series => times(series.speed_up))],
    ['95% interval', inSeries(series => interval(series.speed_up_interval, times))],
    ['ok', row => `${row.ok} of ${row.runs}`],
    ['greatest part of the critical path', ({greatest_part: part}) =>
      part ? `${Math.round(100 * part.share)}% ${part.description}` : ''],
    ['published', row => row.published || ''],
  ].filter(([, cellOf]) => rows.some(cellOf));
  return table(columns.map(([heading]) => heading),
    rows.map(row => columns.map(([, cellOf]) => cellOf(row))));
}

function reportsOf(runs) {
  return runs.length ? [
    element('h2', "The runs' reports"),
    element('p', 'Their paths start from the folder of the results. ',
      element('code', 'lambdabed report PATH'), " makes a run's own page."),
    table(['variant', 'repeat', 'report'], runs.map(run => [run.variant, run.repeat, run.report])),
  ] : [];
}

function showComparison(data) {
  setTitle(`Comparison: ${data.name}`);
  document.querySelector('main').append(
    element('p', data.about || ''),
    verdict(data.notes.length === 0, data.verdict, data.notes),
    element('h2', 'Medians'),
    figure('comparison', `${data.higher_is_better ? 'Higher' : 'Lower'} is better.`,
      parsedSvg(data.figure)),
    tableOf(data.rows),
    element('h2', 'To repeat it'),
    element('p', 'Save this as experiment.yaml, and run ',
      element('code', 'lambdabed compare experiment.yaml'),
      ` with lambdabed ${data.version}.`),
    preformatted(data.experiment),
    ...reportsOf(data.reports),
    ...data.failures.flatMap(({variant, repeat, errors}) => [
      element('h2', `Error output of ${variant}, repeat ${repeat}`), preformatted(errors)]));
}

showComparison(embeddedData());
