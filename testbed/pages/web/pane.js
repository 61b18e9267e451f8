/* One group of the timeline's rows, under its heading. It scrolls by itself, and draws only the
 * rows that can be seen. A view is {from, to} in nanoseconds and {left, width} in pixels. */
/* global COLOURS, CRITICAL_COLOUR, PathPainter, PixelPainter, SECOND, blankChart, coverageBand, d3,
   drawBox, drawLegend, drawText, formatBytes, formatDuration, paintBand, showTooltip, textWidth */
/* exported MAX_ARROWS, Pane */
'use strict';

const MAX_ARROWS = 400;
const MAX_JOINED_STEPS = 300;
const MAX_NAMED_SPANS = 100; /* in a row */
const LABEL_HEIGHT = 13;

/* The part of a line in [time, y] that lies within the view, in [x, y]. */
function clipped(view, [from, fromY], [to, toY]) {
  const pointAt = (time, y) => {
    const inside = Math.max(view.from, Math.min(time, view.to));
    return [(inside - view.from) / (view.to - view.from) * view.width,
      to > from ? fromY + (toY - fromY) * (inside - from) / (to - from) : y];
  };
  return [pointAt(from, fromY), pointAt(to, toY)];
}

function distanceToLine([x, y], [[x0, y0], [x1, y1]]) {
  const [dx, dy] = [x1 - x0, y1 - y0];
  const along = Math.max(0, Math.min(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy), 1));
  return Math.hypot(x0 + along * dx - x, y0 + along * dy - y);
}

function outlineOf(points) {
  return `M${points.map(point => point.map(at => at.toFixed(1))).join('L')}`;
}

function arrowHead([[x0, y0], [x, y]]) {
  const angle = Math.atan2(y - y0, x - x0);
  const barb = turn => [x - 7 * Math.cos(angle + turn), y - 7 * Math.sin(angle + turn)];
  return `${outlineOf([[x, y], barb(0.4), barb(-0.4)])}z`;
}

class Pane {
  constructor(onScroll) {
    this.root = d3.create('div');
    this.heading = this.root.append('div');
    this.scroller = this.root.append('div').attr('class', 'pane').on('scroll', onScroll).node();
    this.content = d3.select(this.scroller).append('div');
    this.window = this.content.append('div').attr('class', 'window')
      .on('mousemove', () => showTooltip(d3.event, this.describe(d3.mouse(this.window.node()))))
      .on('mouseleave', () => showTooltip(d3.event, []));
    this.canvas = this.window.append('canvas');
    this.overlay = this.window.append('div');
  }

  /* `rows` are those of the group that the filter has left. */
  show(group, rows, {left, width}) {
    const [least, most] = group.rowHeights;
    Object.assign(this, {group, rows});
    this.rowHeight = Math.max(least, Math.min(Math.floor(group.maxHeight / rows.length), most));
    this.height = Math.min(rows.length * this.rowHeight, group.maxHeight);
    this.rowOfThread = new Map(rows.map((row, index) => [row.thread, index]));
    this.scroller.style.height = `${this.height}px`;
    this.content.style('height', `${rows.length * this.rowHeight}px`);
    this.window.style('height', `${this.height}px`);
    this.canvas.style('left', `${left}px`);

    const legend = d3.create('svg:g').attr('transform', `translate(${left} 8)`);
    const heading = blankChart(left + width, 8 + drawLegend(legend, group.legend, width));
    heading.append(() => legend.node());
    drawText(heading, 0, 22, 'start', group.title).attr('font-weight', 'bold');
    this.root.attr('data-group', group.name);
    this.heading.node().replaceChildren(heading.node());
  }

  /* Reading it makes the browser lay out the page, so all panes do that before any draws. */
  readScroll() {
    this.scroll = Math.round(this.scroller.scrollTop);
  }

  topOf(index) {
    return index * this.rowHeight - this.scroll;
  }

  /* The line below each row, which is left for the critical path. */
  get markHeight() {
    return this.rowHeight < 12 ? 1 : 3;
  }

  visibleRows() {
    return this.rows.map((row, index) => ({row, index, top: this.topOf(index)}))
      .filter(({top}) => top + this.rowHeight > 0 && top < this.height);
  }

  paint(painter, view) {
    const room = this.rowHeight - this.markHeight - (this.rowHeight < 12 ? 0 : 1);
    for (const {row, top} of this.visibleRows()) {
      let y = top + this.rowHeight - this.markHeight - room;
      for (const band of row.bands) {
        const height = room * band.weight / d3.sum(row.bands, each => each.weight);
        paintBand(painter, band, view, y, height);
        y += height;
      }
      if (row.critical)
        paintBand(painter, coverageBand(row.critical, CRITICAL_COLOUR), view, y, this.markHeight);
    }
  }

  /* Parts the spans of a row once they are wide enough, and names those that have room. */
  drawNames(plot, {named, nameOf, colourOf}, top, view) {
    const [first, end] = named.range(view.from, view.to);
    let borders = '';
    for (let i = first; i < end && end - first <= MAX_NAMED_SPANS; i++) {
      const [[left], [right]] = clipped(view, [named.starts[i], 0], [named.ends[i], 0]);
      if (right - left > 6 && left > 0)
        borders += `M${left.toFixed(1)} ${top}v${this.rowHeight - this.markHeight}`;
      if (this.rowHeight > LABEL_HEIGHT && right - left > 30 &&
          right - left > textWidth(nameOf(i)))
        drawText(plot, left + 3, top + this.rowHeight / 2 + 3, 'start', nameOf(i))
          .attr('font-size', 11).attr('fill', d3.lab(colourOf(i)).l < 58 ? '#fff' : '#000');
    }
    if (borders) plot.append('path').attr('d', borders).attr('stroke', '#fff');
  }

  /* The messages that are on their way within the view, or null if they are too many. */
  arrowsIn(view) {
    const {sent, received, sender, receiver} = this.group.trace.messages;
    const middleOf = row => this.topOf(row) + (this.rowHeight - this.markHeight) / 2;
    const arrows = [];
    for (let i = d3.bisectRight(sent, view.to) - 1; i >= 0; i--) {
      if (received[i] < view.from) continue;
      const [from, to] = [this.rowOfThread.get(sender[i]), this.rowOfThread.get(receiver[i])];
      if (from === undefined || to === undefined) continue;
      const line = clipped(view, [sent[i], middleOf(from)], [received[i], middleOf(to)]);
      if (line.every(([, y]) => y < 0) || line.every(([, y]) => y > this.height)) continue;
      if (arrows.push({message: i, from, to, line, ends: received[i] <= view.to}) > MAX_ARROWS)
        return null;
    }
    return arrows;
  }

  drawArrows(plot) {
    const drawn = plot.append('g').attr('class', 'messages').attr('opacity', 0.65);
    drawn.append('path').attr('fill', 'none').attr('stroke', COLOURS.text).attr('stroke-width', 0.8)
      .attr('d', this.arrows.map(arrow => outlineOf(arrow.line)).join(''));
    drawn.append('path').attr(
      'd', this.arrows.filter(arrow => arrow.ends).map(arrow => arrowHead(arrow.line)).join(''));
  }

  /* Joins the critical path's marks from rank to rank, once they are few enough to follow. */
  drawPath(plot, steps, view) {
    const [first, end] = steps.range(view.from, view.to);
    if (end - first > MAX_JOINED_STEPS || end <= first) return;
    let [before, after] = [Math.max(first - 1, 0), end];
    while (before > 0 && !steps.thread[before]) before--;
    while (after < steps.length - 1 && !steps.thread[after]) after++;
    const lines = [];
    let last = null;
    for (let i = before; i <= after && i < steps.length; i++) {
      if (!steps.thread[i]) continue;
      const row = this.rowOfThread.get(steps.thread[i] - 1);
      const y = this.topOf(row + 1) - this.markHeight / 2;
      const [start, stop] = [[steps.starts[i], y], [steps.ends[i], y]];
      if (row !== undefined) lines.push([last || start, start], [start, stop]);
      last = row === undefined ? null : stop;
    }
    plot.append('path').attr('class', 'critical').attr('fill', 'none')
      .attr('stroke', CRITICAL_COLOUR).attr('stroke-width', 2.5).attr('stroke-linecap', 'round')
      .attr('d', lines.filter(([[from], [to]]) => to >= view.from && from <= view.to)
        .map(line => outlineOf(clipped(view, ...line))).join(''));
  }

  /* All but the bands, which go into the group of that class, or behind the chart. */
  chartOf(view) {
    const svg = blankChart(view.left + view.width, this.height);
    svg.select('rect').remove();
    const plot = svg.append('g').attr('transform', `translate(${view.left} 0)`);
    plot.append('g').attr('class', 'bands').attr('shape-rendering', 'crispEdges');
    const every = Math.ceil(LABEL_HEIGHT / this.rowHeight);
    for (const {row, index, top} of this.visibleRows()) {
      if (index % every === 0)
        drawText(svg, view.left - 8, Math.max(top + this.rowHeight / 2 + 4, index ? -Infinity : 9),
          'end', row.label).attr('font-size', every > 1 ? 11 : 12);
      if (row.named) this.drawNames(plot, row, top, view);
      else drawBox(plot, 0, top + this.rowHeight - 1, view.width, 1, COLOURS.grid).lower();
    }
    const {trace} = this.group;
    this.arrows = trace ? this.arrowsIn(view) : [];
    if (trace && this.arrows) this.drawArrows(plot);
    if (trace) trace.paths.forEach(path => this.drawPath(plot, path.steps, view));
    return svg;
  }

  draw(view) {
    this.view = view;
    const painter = new PixelPainter(view.width, this.height);
    this.paint(painter, view);
    painter.showOn(this.canvas.node());
    this.overlay.node().replaceChildren(this.chartOf(view).node());
  }

  /* What can be seen now, as SVG elements. */
  saved(view) {
    const painter = new PathPainter();
    const svg = this.chartOf(view);
    this.paint(painter, view);
    painter.showOn(svg.select('.bands'));
    return [this.heading.select('svg').node().cloneNode(true), svg.node()];
  }

  describeMessage({message, from, to}) {
    const {sent, received, bytes} = this.group.trace.messages;
    return `${formatBytes(bytes[message])} from ${this.rows[from].label} to ` +
      `${this.rows[to].label}, received after ` +
      formatDuration((received[message] - sent[message]) / SECOND);
  }

  describe([pointerX, y]) {
    const row = this.rows[Math.floor((y - this.topOf(0)) / this.rowHeight)];
    if (!row || !this.view) return [];
    const {from, to, left, width} = this.view;
    const x = Math.floor(pointerX - left);
    if (x < 0 || x >= width) return [row.label];
    const pixel = [x, x + 1].map(edge => from + (to - from) * edge / width);
    const [first, end] = row.critical ? row.critical.range(...pixel) : [0, 0];
    const near = (this.arrows || []).filter(arrow => distanceToLine([x, y], arrow.line) < 3);
    return [row.label, ...row.describe(...pixel), ...end > first ? ['on the critical path'] : [],
      ...near.slice(0, 3).map(arrow => this.describeMessage(arrow))];
  }
}
