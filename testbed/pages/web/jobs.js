/* The parts of a run's page that are about one job. */
/* global COLOURS, barChart, columnChart, d3, element, figure, formatDuration, formatShare,
   kindColour, list, matrixChart, significant, table, unitOfTime */
/* exported chartsOf, criticalPathOf */
'use strict';

const MAX_LISTED_PARTS = 8;
const MAX_MATRIX_SIDE = 256;

function criticalPathOf(job) {
  const parts = job.critical_path;
  const secondsOf = some => d3.sum(some, part => part.seconds);
  const total = job.seconds;
  const row = (label, seconds, colour) => ({
    label,
    note: `${formatShare(seconds / total)}, ${formatDuration(seconds)}`,
    bars: [{value: 100 * seconds / total, colour}],
  });
  const rows = parts.slice(0, MAX_LISTED_PARTS)
    .map(part => row(part.description, part.seconds, kindColour(part.kind)));
  const rest = parts.slice(MAX_LISTED_PARTS);
  const kinds = [...new Set(parts.map(part => part.kind))];
  const ofKind = (some, kind) => some.filter(part => part.kind === kind);
  for (const kind of kinds) {
    const more = ofKind(rest, kind);
    if (more.length)
      rows.push(row(more.length > 1 ? `${more.length} smaller parts (${kind})`
        : more[0].description, secondsOf(more), kindColour(kind)));
  }
  const legend = kinds.map(kind => ({
    name: `${kind} ${formatShare(secondsOf(ofKind(parts, kind)) / total)}`,
    colour: kindColour(kind),
  }));
  return [figure('critical-path', "The parts of the critical path, which make up the job's time.",
    barChart(rows, {unit: "% of the job's time", minEnd: 100, legend}))];
}

function callTable(ranks) {
  const names = [...new Set(ranks.flatMap(rank => Object.keys(rank.calls)))];
  const callsOf = ranks.map(rank => new Map(Object.entries(rank.calls)));
  const lines = names.map(name => {
    const calls = callsOf.map(each => each.get(name) || {count: 0, seconds: 0});
    return {name, count: d3.sum(calls, call => call.count).toLocaleString('en'),
      times: calls.map(call => call.seconds)};
  });
  lines.push({name: 'computation', count: '', times: ranks.map(rank => rank.compute_seconds)});
  const total = d3.sum(lines, line => d3.sum(line.times)) || 1;
  return table(['', 'share', 'calls of all ranks', 'mean per rank', 'least', 'most', 'most on'],
    lines.sort((a, b) => d3.sum(b.times) - d3.sum(a.times)).map(({name, count, times}) => [
      name, formatShare(d3.sum(times) / total), count,
      ...[d3.mean(times), d3.min(times), d3.max(times)].map(formatDuration),
      `rank ${ranks[times.indexOf(d3.max(times))].rank}`]));
}

function timeByCall(ranks, palette) {
  const sums = ranks.map(rank => {
    const seconds = palette.entries.map((entry, index) => index ? 0 : rank.compute_seconds);
    for (const [name, call] of Object.entries(rank.calls))
      seconds[palette.indexOf(name)] += call.seconds;
    return seconds;
  });
  const unit = unitOfTime(d3.max(sums, seconds => d3.sum(seconds)));
  const columns = ranks.map(({rank}, index) => ({
    rank,
    parts: palette.entries.map(({name, colour}, entry) => ({
      colour,
      value: sums[index][entry] / unit.seconds,
      title: `${name}, ${formatDuration(sums[index][entry])}`,
    })).filter(part => part.value > 0),
  }));
  const legend = palette.entries.filter((entry, index) => sums.some(seconds => seconds[index] > 0));
  return [figure('calls', "Each rank's time between MPI_Init and MPI_Finalize.",
    columnChart(columns, {unit: `emulated time, ${unit.name}`, minEnd: 1, legend})),
  callTable(ranks)];
}

function traffic(ranks) {
  const step = Math.ceil(ranks.length / MAX_MATRIX_SIDE);
  const side = Math.ceil(ranks.length / step);
  const bytes = new Float64Array(side * side);
  for (const {rank: from, sent_to: sentTo} of ranks)
    for (const [to, count] of Object.entries(sentTo || {}))
      if (from < ranks.length && to >= 0 && to < ranks.length)
        bytes[Math.floor(from / step) * side + Math.floor(to / step)] += count;
  return figure('traffic', 'Payload between hosts, before compression.',
    matrixChart(bytes, side, step));
}

function compression(ranks) {
  const columns = ranks.map(({rank, payload_bytes: payload, wire_bytes: wire}) => {
    const value = wire > 0 && payload > 0 ? payload / wire : 0;
    return {rank, parts: [{value, colour: COLOURS.bar, title: significant(value, 3)}]};
  });
  return figure('compression', 'Below 1, headers outweigh the gain.',
    columnChart(columns, {unit: 'payload over bytes on the wire', minEnd: 1}));
}

function sharedMemory(ranks, counters) {
  return list(counters.map(
    name => `${name}: ${d3.sum(ranks, rank => rank.dsm ? rank.dsm[name] : 0)}`));
}

function chartsOf({ranks}, number, {jobs, palette, dsmCounters}) {
  const heading = (before, after = '') =>
    element('h2', before, jobs.length > 1 ? ` of job ${number}` : '', after);
  const timed = ranks.filter(rank => rank.calls);
  const parts = [];
  if (timed.length) parts.push(heading('Time by MPI call'), ...timeByCall(timed, palette));
  if (timed.length && timed.length < ranks.length)
    parts.push(element('p', 'The ranks that did not finish are left out.'));
  if (ranks.some(rank => rank.dsm))
    parts.push(heading('Shared memory', ', all ranks together'), sharedMemory(ranks, dsmCounters));
  if (ranks.some(rank => rank.sent_to)) parts.push(heading('Traffic'), traffic(ranks));
  else parts.push(element('p', `Job ${number} has no traffic matrix. Ranks record one when they ` +
    'finish.'));
  if (ranks.some(rank => rank.wire_bytes !== null))
    parts.push(heading('Compression'), compression(ranks));
  return parts;
}
