/* What the timeline shows: groups of rows, made from a report. It draws nothing.
 *
 * A row has a `label`, the `keys` by which the filter finds it, and `bands`, which lie one below
 * another. A band has a `weight` for its height, `colours`, and shares(view), which gives for each
 * pixel and then each colour a share of the band's height. describe(from, to) gives a tooltip's
 * lines. A row may have the track `critical`, and a track `named` with nameOf(index) and
 * colourOf(index). */
/* global COLOURS, FULL_LOAD, SECOND, Track, counted, d3, formatBytes, formatDuration, formatShare,
   isFull, loadsDuring */
/* exported CRITICAL_COLOUR, LINK_COLOURS, callPalette, coverageBand, kindColour,
   timelineGroups */
'use strict';

const CRITICAL_COLOUR = '#000000';
const CALL_COLOURS = ['#4e79a7', '#f28e2c', '#e15759', '#b07aa1', '#edc949', '#2a9d8f', '#9c755f',
  '#ff9da7'];
const LINK_COLOURS = {full: COLOURS.full, load: COLOURS.bar, fullPeak: '#f6c9c9', peak: '#dbe5fa',
  queue: '#b8a9d9'};
const KIND_COLOURS = new Map(Object.entries({
  compute: '#7fb069', mpi: '#4e79a7', link: COLOURS.full, setup: '#f28e2c', relay: '#b07aa1',
  ring: '#2a9d8f', retransmission: '#9c755f', scheduler: '#edc949', slice: '#ff9da7',
}));

function kindColour(kind) {
  return KIND_COLOURS.get(kind) || COLOURS.other;
}

/* The calls that take the most time get a colour each. Computation is the first entry, and all
 * other calls share the last. */
function callPalette(jobs, trace) {
  const totals = new Map();
  const add = (name, seconds) => totals.set(name, (totals.get(name) || 0) + seconds);
  if (trace) {
    const sums = new Float64Array(trace.names.length);
    for (const {calls} of trace.threads)
      calls.name.forEach((name, i) => sums[name] += calls.ends[i] - calls.starts[i]);
    sums.forEach((sum, name) => sum && add(trace.names[name], sum));
  } else {
    for (const rank of jobs.flatMap(job => job.ranks))
      Object.entries(rank.calls || {}).forEach(([name, call]) => add(name, call.seconds));
  }
  const names = [...totals.keys()].filter(name => !/^MPI_(Init(_thread)?|Finalize)$/.test(name))
    .sort((a, b) => totals.get(b) - totals.get(a)).slice(0, CALL_COLOURS.length);
  return {
    entries: [{name: 'computation', colour: COLOURS.compute},
      ...names.map((name, index) => ({name, colour: CALL_COLOURS[index]})),
      {name: 'other calls', colour: COLOURS.other}],
    indexOf: name => 1 + (names.includes(name) ? names.indexOf(name) : names.length),
  };
}

/* A band in which span i has the colour colours[classes[keys[i]]]. Without keys, all are 0. */
function spanBand(track, colours, classes, keys) {
  const indices = Int32Array.from(classes);
  const shares = view => track.sharesByClass(view, colours.length, indices, keys);
  return {weight: 1, colours, shares};
}

function coverageBand(track, colour) {
  return spanBand(track, [colour], [0]);
}

/* The band, with its first colour for the time of the track that the others leave. */
function withRemainder(band, track) {
  const shares = view => {
    const count = band.colours.length;
    const sums = band.shares(view);
    const whole = coverageBand(track).shares(view);
    for (let at = 0; at < sums.length; at += count) {
      let rest = whole[at / count];
      for (let other = 1; other < count; other++) rest -= sums[at + other];
      sums[at] = Math.max(rest, 0);
    }
    return sums;
  };
  return {...band, shares};
}

function describeSpan(name, from, to) {
  return `${name}, ${formatDuration((to - from) / SECOND)} from ${(from / SECOND).toFixed(9)} s`;
}

/* The one span that fills the interval, or else the greatest shares of it by name. `between` is the
 * name of the time between spans. */
function describeTrack(track, nameOf, from, to, between) {
  const [first, end] = track.range(from, to);
  if (end - first === 1 && track.starts[first] <= from && track.ends[first] >= to) {
    const isRun = track.count && track.count[first] > 1;
    return [describeSpan(nameOf(first), track.starts[first], track.ends[first]),
      ...isRun ? [`${counted(track.count[first], 'call')}, shown as one`] : []];
  }
  if (between && end === first && first > 0 && first < track.length)
    return [describeSpan(between, track.ends[first - 1], track.starts[first])];
  const times = new Map();
  track.within(from, to, (i, time) => times.set(nameOf(i), (times.get(nameOf(i)) || 0) + time));
  if (between && times.size) {
    const alive = Math.min(to, track.ends[track.length - 1]) - Math.max(from, track.starts[0]);
    times.set(between, alive - d3.sum([...times.values()]));
  }
  const lines = [...times].filter(([, time]) => time > 1e-3).sort((a, b) => b[1] - a[1])
    .slice(0, 6).map(([name, time]) => `${formatShare(time / (to - from))} ${name}`);
  return lines.length ? [`In this pixel's ${formatDuration((to - from) / SECOND)}:`, ...lines] : [];
}

function pathGroup(trace, jobs) {
  const parts = trace.paths.flatMap(path => jobs[path.job].critical_path || []);
  const kinds = [...new Set(parts.map(part => part.kind))];
  const rows = trace.paths.map(({job, steps}) => {
    const partOf = i => jobs[job].critical_path[steps.part[i]];
    const nameOf = i => partOf(i).description;
    const classes = (jobs[job].critical_path || []).map(part => kinds.indexOf(part.kind));
    return {
      label: `job ${job + 1}`,
      bands: [spanBand(steps, kinds.map(kindColour), classes, steps.part)],
      named: steps,
      nameOf,
      colourOf: i => kindColour(partOf(i).kind),
      describe: (from, to) => describeTrack(steps, nameOf, from, to),
    };
  });
  const legend = kinds.map(kind => ({name: kind, colour: kindColour(kind)}));
  return {name: 'path', title: 'Critical path', rows, legend, rowHeights: [22, 22], maxHeight: 88};
}

function rankGroup(trace, jobs, palette) {
  const colours = palette.entries.map(entry => entry.colour);
  const colourOfName = trace.names.map(palette.indexOf);
  const hosts = jobs.map(job => new Map(job.ranks.map(rank => [rank.rank, rank.host])));
  const rows = trace.threads.map(({job, rank, thread, calls, critical}, index) => {
    const host = hosts[job].get(rank);
    const nameOf = i => trace.names[calls.name[i]];
    const alive = Track.union([[calls.starts[0], calls.ends[calls.length - 1]]]);
    return {
      label: [jobs.length > 1 && `job ${job + 1}`, `rank ${rank}`,
        thread && (calls.length ? `thread ${thread}` : 'relay'), host].filter(Boolean).join(', '),
      keys: [String(rank), host],
      bands: [withRemainder(spanBand(calls, colours, colourOfName, calls.name), alive)],
      thread: index,
      critical,
      named: calls,
      nameOf,
      colourOf: i => colours[colourOfName[calls.name[i]]],
      describe: (from, to) => describeTrack(calls, nameOf, from, to, 'computation'),
    };
  });
  const legend = [...palette.entries,
    ...trace.paths.length ? [{name: 'on the critical path', colour: CRITICAL_COLOUR}] : []];
  return {name: 'ranks', title: 'Ranks', rows, legend, rowHeights: [7, 26], maxHeight: 448, trace};
}

/* A pixel's average load is solid, and red as far as the link was full. Its peak is pale. */
function loadBand(spans) {
  const shares = view => {
    const sums = new Float64Array(4 * view.width);
    const peaks = new Float64Array(view.width);
    spans.overPixels(view, (i, pixel, share) => {
      const load = Math.min(spans.load[i], 1000);
      sums[4 * pixel + (isFull(spans, i) ? 0 : 1)] += share * load / 1000;
      peaks[pixel] = Math.max(peaks[pixel], Math.min(spans.peak[i], 1000));
    });
    peaks.forEach((peak, pixel) => {
      const average = sums[4 * pixel] + sums[4 * pixel + 1];
      sums[4 * pixel + (peak >= FULL_LOAD ? 2 : 3)] = Math.max(peak / 1000 - average, 0);
    });
    return sums;
  };
  const {full, load, fullPeak, peak} = LINK_COLOURS;
  return {weight: 2, colours: [full, load, fullPeak, peak], shares};
}

function queueBand(spans, longest) {
  const shares = view => {
    const queues = new Float64Array(view.width);
    spans.overPixels(view, (i, pixel) => {
      queues[pixel] = Math.max(queues[pixel], spans.queue[i] / longest);
    });
    return queues;
  };
  return {weight: 1, colours: [LINK_COLOURS.queue], shares};
}

function describeLoad(spans, from, to) {
  const {average, peak, full, queue} = loadsDuring(spans, Track.union([[from, to]]));
  return [`In this pixel's ${formatDuration((to - from) / SECOND)}:`,
    `${formatShare(average)} load, with a peak of ${formatShare(peak)}`,
    ...spans.queue ? [`full ${formatShare(full)} of the time`,
      `a queue of up to ${formatBytes(queue)}`] : []];
}

function linkGroup(links) {
  const longest = d3.max(links, link => d3.max(link.spans.queue || []));
  const rows = links.map(({name, from, to, spans, critical}) => ({
    label: name === `${from}-${to}` || name === `${to}-${from}` ? `${from} → ${to}`
      : `${from} → ${to} (${name})`,
    keys: [name, from, to],
    bands: [loadBand(spans), ...longest ? [queueBand(spans, longest)] : []],
    critical,
    describe: (start, end) => describeLoad(spans, start, end),
  }));
  const legend = [
    {name: 'full', colour: LINK_COLOURS.full},
    {name: 'average load', colour: LINK_COLOURS.load},
    {name: 'peak', colour: LINK_COLOURS.peak},
    {name: 'full at its peak', colour: LINK_COLOURS.fullPeak},
    ...longest ? [{name: `queue, up to ${formatBytes(longest)}`, colour: LINK_COLOURS.queue}] : [],
  ];
  return {name: 'links', title: 'Links, busiest first', rows, legend, rowHeights: [30, 40],
    maxHeight: 270};
}

/* Of items with `from` and `to` in seconds. One without an end lasts to the given one. */
function trackOf(items, end) {
  return Track.union(items.map(
    ({from, to}) => [Math.max(from, 0) * SECOND, to === null ? end : to * SECOND]));
}

function circuitGroup(spans, setups, end) {
  const [up, setUp] = [KIND_COLOURS.get('ring'), KIND_COLOURS.get('setup')];
  const {compare} = new Intl.Collator('en', {numeric: true});
  const pairs = new Map();
  for (const [kind, items] of Object.entries({spans, setups})) {
    for (const item of items) {
      const keys = [...item.hosts].sort(compare);
      const label = keys.join(' – ');
      if (!pairs.has(label)) pairs.set(label, {label, keys, spans: [], setups: []});
      pairs.get(label)[kind].push(item);
    }
  }
  const rows = [...pairs.values()].sort((a, b) => compare(a.label, b.label)).map(pair => {
    const [standing, preparing] = [trackOf(pair.spans, end), trackOf(pair.setups, end)];
    const either = trackOf([...pair.spans, ...pair.setups], end);
    return {
      label: pair.label,
      keys: pair.keys,
      bands: [withRemainder(spanBand(preparing, [up, setUp], [1]), either)],
      describe: (from, to) => [...new Set([...describeTrack(preparing, () => 'set-up', from, to),
        ...describeTrack(standing, () => 'up', from, to)])],
    };
  });
  const legend = [{name: 'up', colour: up},
    ...setups.length ? [{name: 'being set up', colour: setUp}] : []];
  return {name: 'circuits', title: 'Circuits', rows, legend, rowHeights: [14, 18], maxHeight: 168};
}

function partitionLabel({id, partition}) {
  const hosts = partition || [];
  const ends = hosts.length > 1 ? [hosts[0], hosts[hosts.length - 1]] : hosts;
  return `job ${id}, ${ends.join('-')}`;
}

function scheduleGroup(schedule, end) {
  const colour = KIND_COLOURS.get('scheduler');
  const turns = new Map(schedule.jobs.map(job => [job.id, []]));
  schedule.turns.forEach(turn => turns.has(turn.job) && turns.get(turn.job).push(turn));
  const rows = schedule.jobs.filter(job => turns.get(job.id).length).map(job => {
    const slices = trackOf(turns.get(job.id), end);
    return {
      label: partitionLabel(job),
      keys: job.partition || [],
      bands: [coverageBand(slices, colour)],
      describe: (from, to) => describeTrack(slices, () => 'its slice', from, to),
    };
  });
  const legend = [{name: 'a submitted job has its partition', colour}];
  return {name: 'slices', title: 'Time slices', rows, legend, rowHeights: [14, 18], maxHeight: 140};
}

/* `links` come from the trace or from the dashboard's history, and `end` is the report's. */
function timelineGroups({report, jobs, trace, palette, links, end}) {
  return [
    trace && pathGroup(trace, jobs),
    trace && rankGroup(trace, jobs, palette),
    linkGroup(links),
    circuitGroup(report.circuit_spans, trace ? trace.setups : [], end),
    report.schedule && scheduleGroup(report.schedule, end),
  ].filter(group => group && group.rows.length);
}
