/* The timeline: panes of rows on one axis of time, which zooms and pans. The zoom's transform maps
 * nanoseconds to pixels, so it stays valid when the dashboard brings more time. */
/* global MAX_ARROWS, Pane, SECOND, blankChart, counted, d3, drawText, formatDuration, saveSvg,
   showTooltip, textWidth, unitOfTime */
/* exported Timeline */
'use strict';

const SHORTEST_VIEW = 10; /* nanoseconds */
const SCROLL_BAR = 18;

class Timeline {
  constructor(section) {
    this.section = section;
    this.plot = d3.select(section).select('.plot');
    this.axis = this.plot.append('div').attr('class', 'axis').node();
    const cursor = this.plot.append('div').attr('class', 'cursor');
    this.plot.on('pointermove', () => cursor.style('left', `${d3.mouse(this.plot.node())[0]}px`));
    this.panes = new Map();
    this.shown = [];
    this.isMoved = false; /* Until the user moves the view, it follows `home`. */
    this.zoom = d3.zoom()
      .filter(() => !d3.event.button && this.isOverPlot(d3.mouse(this.plot.node())[0]))
      .on('start', () => this.grab(d3.event.sourceEvent))
      .on('zoom', () => this.follow(d3.event));
    this.plot.call(this.zoom).on('dblclick.zoom', null).on('keydown', () => this.press(d3.event));
    this.connectControls();
    addEventListener('resize', () => this.groups && this.layOut());
  }

  control(name) {
    return this.section.querySelector(`[name=${name}]`);
  }

  connectControls() {
    this.control('in').onclick = () => this.move(0.5, 0);
    this.control('out').onclick = () => this.move(2, 0);
    this.control('reset').onclick = () => this.reset();
    this.control('whole').onclick = () => this.moveTo(...this.extent);
    this.control('only').oninput = () => this.layOut();
    this.control('from').onchange = this.control('to').onchange = () => {
      const [from, to] = ['from', 'to'].map(name => this.control(name).valueAsNumber * SECOND);
      if (to > from) this.moveTo(from, to);
    };
    this.section.querySelector('[data-save]').onclick = () => saveSvg('timeline', this.saved());
  }

  press(event) {
    const action = {
      '+': () => this.move(0.5, 0),
      '=': () => this.move(0.5, 0),
      '-': () => this.move(2, 0),
      'ArrowLeft': () => this.move(1, -0.2),
      'ArrowRight': () => this.move(1, 0.2),
      '0': () => this.reset(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  /* Over the labels, the wheel scrolls. */
  isOverPlot(x) {
    return x >= this.view.left && x < this.view.left + this.view.width;
  }

  grab(event) {
    const scroller = event && event.type === 'mousedown' && event.target.closest('.pane');
    this.grip = scroller && {scroller, y: event.clientY + scroller.scrollTop};
    if (event) this.plot.node().focus({preventScroll: true});
  }

  follow({transform, sourceEvent}) {
    const {left, width} = this.view;
    this.view = {left, width, from: transform.invertX(left), to: transform.invertX(left + width)};
    if (sourceEvent) {
      this.isMoved = true;
      showTooltip(sourceEvent, []);
    }
    if (this.grip && sourceEvent && sourceEvent.type === 'mousemove')
      this.grip.scroller.scrollTop = this.grip.y - sourceEvent.clientY;
    this.drawSoon();
  }

  /* The edges are whole nanoseconds, so that laying the view out again cannot move them. */
  setView(from, to) {
    const [first, last] = this.extent;
    const length = Math.max(SHORTEST_VIEW, Math.round(Math.min(to - from, last - first)));
    const start = Math.round(Math.max(first, Math.min((from + to - length) / 2, last - length)));
    const scale = this.view.width / length;
    this.plot.call(this.zoom.transform,
      d3.zoomIdentity.translate(this.view.left - scale * start, 0).scale(scale));
  }

  moveTo(from, to) {
    this.isMoved = true;
    this.setView(from, to);
  }

  /* Multiplies the view's length by the factor, and shifts it by a share of that length. */
  move(factor, shift) {
    const {from, to} = this.view;
    const middle = (from + to) / 2 + shift * (to - from);
    this.moveTo(middle - factor * (to - from) / 2, middle + factor * (to - from) / 2);
  }

  reset() {
    this.setView(...this.home);
    this.isMoved = false;
  }

  /* `home` is the interval that the view opens on, and `end` that of all time. */
  show(groups, home, end) {
    Object.assign(this, {groups, home, extent: [0, Math.max(end, SHORTEST_VIEW)]});
    this.section.hidden = !groups.length;
    this.isMoved = this.isMoved && groups.length > 0;
    this.layOut();
  }

  showPanes(frame) {
    const words = this.control('only').value.split(/[\s,]+/).filter(Boolean);
    const isWanted = row => !words.length || !row.keys || row.keys.some(key => words.includes(key));
    const before = this.shown;
    this.shown = this.groups.filter(group => group.rows.some(isWanted)).map(group => {
      if (!this.panes.has(group.name)) this.panes.set(group.name, new Pane(() => this.drawSoon()));
      const pane = this.panes.get(group.name);
      pane.show(group, group.rows.filter(isWanted), frame);
      return pane;
    });
    /* A pane that stays is not moved, for that would lose its scroll. */
    before.filter(pane => !this.shown.includes(pane)).forEach(pane => pane.root.remove());
    let above = this.axis;
    for (const node of this.shown.map(pane => pane.root.node())) {
      if (!node.isConnected) above.after(node);
      above = node;
    }
  }

  layOut() {
    if (this.section.hidden) return;
    const labels = this.groups.flatMap(group => group.rows.map(row => textWidth(row.label)));
    const left = Math.ceil(Math.max(150, Math.min(d3.max(labels) + 8, 260)));
    const width = Math.max(this.plot.node().clientWidth - left - SCROLL_BAR, 100);
    const old = this.view || {};
    this.view = {...old, left, width};
    this.showPanes(this.view);
    this.zoom.extent([[left, 0], [left + width, 1]])
      .translateExtent([[this.extent[0], -Infinity], [this.extent[1], Infinity]])
      .scaleExtent([width / this.extent[1], width / SHORTEST_VIEW]);
    if (!this.isMoved) this.reset();
    else if (left !== old.left || width !== old.width) this.setView(old.from, old.to);
    this.draw();
  }

  drawSoon() {
    this.request = this.request || requestAnimationFrame(() => this.draw());
  }

  axisChart() {
    const {from, to, left, width} = this.view;
    const unit = unitOfTime(to / SECOND);
    const scale = d3.scaleLinear().domain([from, to].map(time => time / SECOND / unit.seconds))
      .range([left, left + width]);
    const count = width / 130;
    const ticks = scale.ticks(count).filter(tick => scale(tick) < left + width - 30);
    const svg = blankChart(left + width, 26);
    svg.append('g').attr('transform', 'translate(0 24)')
      .call(d3.axisTop(scale).ticks(count).tickValues(ticks).tickSizeOuter(0))
      .attr('font-size', 12);
    drawText(svg, 0, 15, 'start', `emulated time, ${unit.name}`);
    return svg.node();
  }

  note() {
    const notes = [`The view is ${formatDuration((this.view.to - this.view.from) / SECOND)} long.`];
    for (const {group: {trace}, arrows} of this.shown.filter(pane => pane.group.trace)) {
      if (!arrows) notes.push(`Zoom in to see messages, which are drawn up to ${MAX_ARROWS}.`);
      if (trace.omittedMessages)
        notes.push(`The report had no room for ${counted(trace.omittedMessages, 'message')}.`);
    }
    return this.shown.length ? notes.join(' ') : 'No rank, host, switch or link has that name.';
  }

  draw() {
    cancelAnimationFrame(this.request);
    this.request = 0;
    this.shown.forEach(pane => pane.readScroll());
    this.axis.replaceChildren(this.axisChart());
    this.shown.forEach(pane => pane.draw(this.view));
    this.section.querySelector('.note').textContent = this.note();
    for (const name of ['from', 'to'])
      if (this.control(name) !== document.activeElement)
        this.control(name).value = Number((this.view[name] / SECOND).toFixed(9));
  }

  saved() {
    const parts = [this.axisChart(), ...this.shown.flatMap(pane => pane.saved(this.view))];
    let height = 0;
    for (const part of parts) {
      part.setAttribute('y', height);
      height += Number(part.getAttribute('height'));
    }
    const svg = blankChart(this.view.left + this.view.width, height).node();
    svg.append(...parts);
    return svg;
  }
}
