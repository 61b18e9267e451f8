/* The page about a run, and the dashboard, which is the same page asking for its data again and
 * again. testbed/pages/run.c and testbed/cli/dashboard.c make the data. */
/* global BURST_PACKETS, FULL_LOAD, LINK_COLOURS, SECOND, Timeline, Track, barChart, callPalette,
   chartsOf, criticalPathOf, d3, element, embeddedData, figure, formatBytes, formatShare, list,
   loadsDuring, parsedSvg, preformatted, setTitle, shellLine, significant, timelineGroups,
   unpackLinks, unpackTrace, verdict */
'use strict';

const MAX_LISTED_LINKS = 12;
const OPEN_JOBS = 3;

const timeline = new Timeline(document.getElementById('timeline'));
const sources = new WeakMap(); /* by node, the JSON that it was last drawn from */

/* Fills the node anew if its source has changed, and keeps what the user has scrolled to. */
function refill(node, source, partsOf) {
  const json = JSON.stringify(source);
  if (sources.get(node) === json) return;
  sources.set(node, json);
  const scrollers = () => [...node.querySelectorAll('.scroller')];
  const scrolls = scrollers().map(scroller => scroller.scrollLeft);
  node.replaceChildren(...partsOf(source));
  scrollers().forEach((scroller, index) => scroller.scrollLeft = scrolls[index] || 0);
}

function section(id, source, partsOf) {
  refill(document.getElementById(id), source, partsOf);
}

function summaryOf({report, jobs}) {
  const {fidelity, dilation} = report;
  const seconds = number => `${significant(number || 0, 4)} s`;
  return [
    verdict(fidelity.verdict === 'ok', `Verdict: ${fidelity.verdict}`, fidelity.reasons),
    element('p', `${seconds(report.seconds)} emulated in ${seconds(report.wall_seconds)}`,
      dilation > 1 ? `, at dilation ${dilation}` : '',
      `, under the plan ${report.plan}, on the ${report.datapath} datapath.`,
      report.exit_status === null ? '' : ` The exit status was ${report.exit_status}.`),
    list([
      ...jobs.map((job, index) => `Job ${index + 1}, of ${job.ranks.length} ranks, ` +
        (job.seconds === null ? 'has not finished.' : `took ${seconds(job.seconds)}.`)),
      ...(report.link_changes || []).map(change => `At ${seconds(change.seconds)}, link ` +
        `${change.name} became ${change.up ? 'up' : 'down'}: ${change.description}.`),
    ]),
  ];
}

/* A part that folds, and is drawn when it is first open. */
function folded(summary, isOpen, partsOf) {
  const details = element('details', element('summary', summary));
  details.ontoggle = () => details.children.length === 1 && details.append(...partsOf());
  details.open = isOpen;
  if (isOpen) details.ontoggle();
  return details;
}

function answersOf({jobs, trace}, answers) {
  if (!trace)
    return [element('p', 'This page has no trace. To see why a job took its time, and a timeline ' +
      'of its calls, messages and links, run it with ',
    element('code', '--trace t.json --report r.json'), ', and then run ',
    element('code', 'lambdabed report r.json'), '.')];
  if (!jobs.length) return [element('p', 'No MPI job ran, so there is no critical path.')];
  return [element('h2', 'Where the time went'), ...jobs.map((job, index) => {
    const name = `Job ${index + 1}`;
    return answers[index]
      ? folded(element('b', `${name}: ${answers[index]}`), index === jobs.length - 1,
        () => criticalPathOf(job))
      : element('p', `${name} has no critical path`,
        job.seconds === null ? ', for it has not finished.' : '.');
  })];
}

/* Time at full load counts twice, so that bursts rank above an even load of the same average. */
function busierFirst(a, b) {
  return b.loads.full + b.loads.average - (a.loads.full + a.loads.average);
}

function averageLoads(loads, period, hasTrace) {
  const rows = [...loads].sort((a, b) => b.load - a.load).slice(0, MAX_LISTED_LINKS).map(link => ({
    label: link.name,
    note: `${formatShare(link.load)}, ${formatBytes(link.bytes)}`,
    bars: [{value: 100 * link.load, colour: LINK_COLOURS.load}],
  }));
  return figure('links', `The average load of each in its busier direction, ${period}. A link ` +
    'with a low average may still have been full in bursts' +
    (hasTrace ? '.' : ', which a trace shows.'),
  barChart(rows, {unit: '% of the rate in the file', minEnd: 100}));
}

/* `links` are a trace's, busiest first. It lacks those of the AWG ring, which are only counted. */
function tracedLoads(links, counted) {
  const bytes = new Map(counted.map(link => [link.name, link.bytes]));
  const busiest = new Map();
  links.forEach(link => busiest.has(link.name) || busiest.set(link.name, link));
  const onlyCounted = counted.filter(({name, load}) => load > 0 && !busiest.has(name))
    .map(({name, load}) => ({name, loads: {average: load, peak: 0, full: 0}}));
  const all = [...busiest.values(), ...onlyCounted].sort(busierFirst);
  const rows = all.slice(0, MAX_LISTED_LINKS).map(({name, loads}) => ({
    label: name,
    note: (busiest.has(name)
      ? `full ${formatShare(loads.full)} of the time, peak ${formatShare(loads.peak)}, ` : '') +
      `average ${formatShare(loads.average)}` +
      (bytes.has(name) ? `, ${formatBytes(bytes.get(name))}` : ''),
    bars: [
      {value: 100 * loads.peak, colour: LINK_COLOURS.peak},
      {value: 100 * loads.average, colour: LINK_COLOURS.load},
      {value: 100 * Math.min(loads.full, loads.average), colour: LINK_COLOURS.full},
    ],
  }));
  const legend = [{name: 'time at full load', colour: LINK_COLOURS.full},
    {name: 'average', colour: LINK_COLOURS.load}, {name: 'peak', colour: LINK_COLOURS.peak}];
  return figure('links', 'Each in its busier direction, over the time of the jobs. A link is ' +
    `full at ${FULL_LOAD / 10}% of its rate or more, for at least ${BURST_PACKETS} packets' time.`,
  barChart(rows, {unit: '%', minEnd: 100, legend}));
}

function busiestLinksOf({trace, links}, {loads, period}) {
  const isTraced = trace && trace.jobTime.length && links.length;
  if (!isTraced && !(loads && loads.length)) return [];
  return [element('h2', 'The busiest links'),
    isTraced ? tracedLoads(links, loads || []) : averageLoads(loads, period, Boolean(trace))];
}

function topologyOf({picture, loads, period}) {
  return [element('h2', 'Topology'), figure('topology', loads
    ? `A link is darker and wider with its average load, ${period}.`
    : "The links' bytes were not measured.", parsedSvg(picture))];
}

/* Each job has a node of its own, so that a new one leaves the others as they are. */
function showJobs(run) {
  const {jobs} = run;
  const parent = document.getElementById('jobs');
  while (parent.children.length > jobs.length) parent.lastChild.remove();
  jobs.forEach((job, index) => {
    const node = parent.children[index] || parent.appendChild(element('div'));
    const charts = () => chartsOf(job, index + 1, run);
    refill(node, [job, jobs.length > 1], () => index >= jobs.length - OPEN_JOBS ? charts()
      : [folded(`The charts of job ${index + 1}`, false, charts)]);
  });
}

function submittedJobsOf(jobs) {
  return jobs.length ? [element('h2', 'Submitted jobs'),
    list(jobs.map(job => `Submitted job ${job.id}, of ${job.ranks} ranks: ${job.command}`))] : [];
}

function howToRepeat({provenance, dilation, plan, circuits}) {
  const environment = provenance.environment || [];
  const line = shellLine(
    [...environment.length ? ['env'] : [], ...environment, ...provenance.command || []]);
  return [
    element('h2', 'To repeat it'),
    element('p', `With lambdabed ${provenance.version}, and a cluster of this file under`,
      dilation > 1 ? ` --dilation ${dilation}` : '', ` --plan ${plan}`,
      circuits === undefined ? ':' : ` --circuits ${circuits}:`),
    preformatted(provenance.topology_file),
    line ? preformatted(line) : element('p', 'This report has no record of its command.'),
  ];
}

/* What several parts of the page need of the data. */
function runOf({report, history, dsm_counters: dsmCounters, packet_seconds: packetSeconds}) {
  const jobs = report.jobs || [];
  const trace = report.timeline && unpackTrace(report.timeline, packetSeconds);
  const period = trace ? trace.jobTime : Track.union([[0, report.seconds * SECOND]]);
  const links = (trace ? trace.links : unpackLinks(history ? history.links : [], 'peak'))
    .map(link => ({...link, loads: loadsDuring(link.spans, period)})).sort(busierFirst);
  const tracks = [...trace ? trace.threads.map(thread => thread.calls) : [],
    ...links.map(link => link.spans)];
  const end = d3.max([(report.seconds || 0) * SECOND,
    ...tracks.map(track => track.ends[track.length - 1])]);
  const home = trace && trace.jobTime.length
    ? [trace.jobTime.starts[0], d3.max(trace.jobTime.ends)]
    : [history ? history.from * SECOND : 0, end];
  return {report, jobs, trace, links, home, end, dsmCounters, palette: callPalette(jobs, trace)};
}

function showRun(data) {
  const {report, picture, loads, period, circuits} = data;
  const {provenance, dilation, plan, schedule} = report;
  const run = runOf(data);
  document.getElementById('summary').replaceChildren(...summaryOf(run));
  section('answer', null, () => answersOf(run, data.answers));
  section('links', {loads, period}, source => busiestLinksOf(run, source));
  section('topology', {picture, loads, period}, topologyOf);
  showJobs(run);
  section('submitted', schedule ? schedule.jobs : [], submittedJobsOf);
  section('repeat', {provenance, dilation, plan, circuits}, howToRepeat);
  timeline.show(timelineGroups(run), run.home, run.end);
}

function showWaiting(reason) {
  for (const node of document.querySelectorAll('section:not(#timeline)')) {
    node.replaceChildren();
    sources.delete(node);
  }
  timeline.show([], [0, 0], 0);
  document.getElementById('summary').append(element('p', reason));
}

let shownCluster = null;

function show(data) {
  setTitle(data.title);
  if (data.cluster !== shownCluster) showWaiting('');
  shownCluster = data.cluster;
  if (data.report) showRun(data);
  else showWaiting(data.reason);
  if (data.pause) setTimeout(renew, 1000 * data.pause, data.pause);
}

async function renew(pause) {
  const data = await fetch('data.json').then(answer => answer.json()).catch(() => null);
  document.getElementById('stale').hidden = data !== null;
  if (data) show(data);
  else setTimeout(renew, 1000 * pause, pause);
}

show(embeddedData());
