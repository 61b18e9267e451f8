/* Unpacks a report's timeline, which testbed/report/timeline.h defines. Times are nanoseconds since
 * the report's beginning. */
/* global d3 */
/* exported BURST_PACKETS, FULL_LOAD, SECOND, Track, isFull, loadsDuring, unpackLinks,
   unpackTrace */
'use strict';

const SECOND = 1e9;
const FULL_LOAD = 950; /* thousandths of the rate, from which a link counts as full */
const BURST_PACKETS = 4; /* of the MTU's size */

const DIGIT_VALUES = new Uint8Array(128);
[...'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/'].forEach((digit, value) => {
  DIGIT_VALUES[digit.charCodeAt(0)] = value;
});

/* The columns of a packed table. */
function unpack(text, width) {
  let count = 0;
  for (let at = 0; at < text.length; at++) count += DIGIT_VALUES[text.charCodeAt(at)] < 32;
  const columns = Array.from({length: width}, () => new Float64Array(count / width));
  for (let row = 0, at = 0; at < text.length; row++) {
    for (let column = 0; column < width; column++) {
      let digit = 32;
      for (let factor = 1; digit >= 32; factor *= 32) {
        digit = DIGIT_VALUES[text.charCodeAt(at++)];
        columns[column][row] += factor * (digit & 31);
      }
    }
  }
  return columns;
}

/* Spans of time, in order and without overlaps, and any further columns by name. */
class Track {
  constructor(starts, ends) {
    this.starts = starts;
    this.ends = ends;
    this.length = starts.length;
  }

  /* From a table that begins with the columns gap and length. */
  static unpack(text, ...names) {
    const [starts, ends, ...columns] = unpack(text, 2 + names.length);
    for (let i = 0, now = 0; i < starts.length; i++) {
      starts[i] += now;
      now = ends[i] += starts[i];
    }
    const track = new Track(starts, ends);
    names.forEach((name, index) => track[name] = columns[index]);
    return track;
  }

  /* The time that any of the pairs [from, to] covers. */
  static union(spans) {
    const [starts, ends] = [[], []];
    for (const [from, to] of spans.filter(([a, b]) => b >= a).sort((a, b) => a[0] - b[0])) {
      if (ends.length && from <= ends[ends.length - 1]) {
        ends.push(Math.max(ends.pop(), to));
      } else {
        starts.push(from);
        ends.push(to);
      }
    }
    return new Track(Float64Array.from(starts), Float64Array.from(ends));
  }

  /* The first index of a span that reaches into the interval, and the one after the last. */
  range(from, to) {
    return [d3.bisectRight(this.ends, from), d3.bisectLeft(this.starts, to)];
  }

  /* Calls visit(index, time) with the time that each span has within the interval. */
  within(from, to, visit) {
    const [first, end] = this.range(from, to);
    for (let i = first; i < end; i++)
      visit(i, Math.min(this.ends[i], to) - Math.max(this.starts[i], from));
  }

  /* For each pixel and then each of `count` classes, the share of the pixel's time that spans of
   * that class take. Span i is of class classes[keys[i]]. A million calls pass through here for one
   * picture, so unlike overPixels it calls nothing. */
  sharesByClass({from, to, width}, count, classes, keys) {
    const {starts, ends} = this;
    const shares = new Float64Array(width * count);
    const scale = width / (to - from);
    const [first, end] = this.range(from, to);
    for (let i = first; i < end; i++) {
      const offset = classes[keys ? keys[i] | 0 : 0];
      const right = ends[i] < to ? (ends[i] - from) * scale : width;
      let left = starts[i] > from ? (starts[i] - from) * scale : 0;
      let pixel = left | 0;
      for (; pixel + 1 < right; left = ++pixel) shares[pixel * count + offset] += pixel + 1 - left;
      if (pixel < width) shares[pixel * count + offset] += right - left;
    }
    return shares;
  }

  /* Calls visit(index, pixel, share) with the share that each span has of each pixel's time. */
  overPixels({from, to, width}, visit) {
    const {starts, ends} = this;
    const scale = width / (to - from);
    const [first, end] = this.range(from, to);
    for (let i = first; i < end; i++) {
      const left = Math.max((starts[i] - from) * scale, 0);
      const right = Math.min((ends[i] - from) * scale, width);
      for (let pixel = left | 0; pixel < right; pixel++)
        visit(i, pixel, Math.min(right, pixel + 1) - Math.max(left, pixel));
    }
  }
}

/* The last column is "queue" in a trace, and "peak" in the dashboard's history. */
function unpackLinks(links, lastColumn) {
  return links.map(link => ({...link, spans: Track.unpack(link.spans, 'load', lastColumn)}));
}

/* Any frame fills its link while it lasts, which says nothing. So the peak of a span that is
 * shorter than a burst is the highest load over a burst's time that begins with a span, and takes
 * in this one's start. */
function peaksOf({starts, ends, load, length}, burst) {
  const peaks = load.map((each, i) => ends[i] - starts[i] >= burst ? each : 0);
  for (let first = 0; first < length; first++) {
    const until = starts[first] + burst;
    let [end, sum] = [first, 0];
    for (; end < length && starts[end] < until; end++)
      sum += load[end] * (Math.min(ends[end], until) - starts[end]);
    for (let i = first; i < end; i++) peaks[i] = Math.max(peaks[i], Math.min(load[i], sum / burst));
  }
  return peaks;
}

function isFull(spans, index) {
  return Math.min(spans.load[index], spans.peak[index]) >= FULL_LOAD;
}

/* A link's average and peak load, its share of time at full load, and its longest queue, over the
 * time of a track. */
function loadsDuring(spans, periods) {
  const loads = {average: 0, peak: 0, full: 0, queue: 0};
  const total = d3.sum(periods.ends, (end, i) => end - periods.starts[i]) || 1;
  periods.starts.forEach((from, period) => spans.within(from, periods.ends[period], (i, time) => {
    loads.average += time / total * spans.load[i] / 1000;
    loads.peak = Math.max(loads.peak, spans.peak[i] / 1000);
    loads.full += isFull(spans, i) ? time / total : 0;
    loads.queue = Math.max(loads.queue, spans.queue ? spans.queue[i] : 0);
  }));
  return {...loads, peak: Math.max(loads.peak, loads.average)};
}

/* From the end of MPI_Init to the start of MPI_Finalize, or as far as the calls go. */
function workingTime(calls, names) {
  const last = calls.length - 1;
  const finalize = calls.name.lastIndexOf(names.indexOf('MPI_Finalize'));
  return [names[calls.name[0]].startsWith('MPI_Init') ? calls.ends[0] : calls.starts[0],
    finalize < 0 ? calls.ends[last] : calls.starts[finalize]];
}

/* Gives each thread and link the time in which a critical path is on it. */
function markCritical(places, paths, column) {
  const spans = places.map(() => []);
  for (const {steps} of paths)
    steps[column].forEach((place, i) => {
      if (place) spans[place - 1].push([steps.starts[i], steps.ends[i]]);
    });
  places.forEach((place, index) => place.critical = Track.union(spans[index]));
}

function unpackMessages(text) {
  const [sent, received, sender, receiver, bytes] = unpack(text, 5);
  for (let i = 0, now = 0; i < sent.length; i++) {
    now = sent[i] += now;
    received[i] += now;
  }
  return {sent, received, sender, receiver, bytes};
}

function unpackTrace(timeline, packetSeconds) {
  const {names, setups} = timeline;
  const threads = timeline.threads.map(
    thread => ({...thread, calls: Track.unpack(thread.calls, 'name', 'count')}));
  const links = unpackLinks(timeline.links, 'queue');
  for (const {name, spans} of links)
    spans.peak = peaksOf(spans, BURST_PACKETS * SECOND * packetSeconds[name] || 0);
  const paths = timeline.paths.map(
    path => ({job: path.job, steps: Track.unpack(path.steps, 'part', 'thread', 'link')}));
  markCritical(threads, paths, 'thread');
  markCritical(links, paths, 'link');
  const jobs = new Map();
  for (const {job, calls} of threads.filter(each => each.thread === 0 && each.calls.length))
    jobs.set(job, d3.extent([...jobs.get(job) || [], ...workingTime(calls, names)]));
  return {
    names, threads, links, paths, setups,
    messages: unpackMessages(timeline.messages),
    omittedMessages: timeline.omitted_messages,
    jobTime: Track.union([...jobs.values()]),
  };
}
