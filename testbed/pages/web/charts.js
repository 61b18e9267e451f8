/* Charts, each a whole SVG element that needs nothing from the page around it. */
/* global d3, formatBytes */
/* exported COLOURS, barChart, blankChart, columnChart, drawAxis, drawBox, drawLegend, drawText,
   matrixChart, showTooltip, textWidth */
'use strict';

const COLOURS = {
  text: '#1f2933',
  grid: '#d9e2ec',
  bar: '#5b82e0',
  compute: '#cfe3c4',
  other: '#9aa5b1',
  full: '#c81e1e',
};
const PLOT_WIDTH = 560;
const ROW_HEIGHT = 22;
const AXIS_HEIGHT = 44;
const FONT_SIZE = 13;

const ruler = document.createElement('canvas').getContext('2d');
ruler.font = `${FONT_SIZE}px sans-serif`;

function textWidth(text) {
  return ruler.measureText(text).width;
}

/* Without lines it hides the tooltip. */
function showTooltip(event, lines) {
  const tip = document.getElementById('tooltip');
  tip.hidden = !lines.length;
  tip.textContent = lines.join('\n');
  const beside = (at, size, room) => `${at + size + 32 < room ? at + 14 : at - size - 14}px`;
  tip.style.left = beside(event.clientX, tip.offsetWidth, innerWidth);
  tip.style.top = beside(event.clientY, tip.offsetHeight, innerHeight);
}

function blankChart(width, height) {
  const svg = d3.create('svg').attr('width', width).attr('height', height)
    .attr('viewBox', `0 0 ${width} ${height}`).attr('font-family', 'sans-serif')
    .attr('font-size', FONT_SIZE).attr('fill', COLOURS.text);
  drawBox(svg, 0, 0, '100%', '100%', '#fff');
  return svg;
}

function drawBox(parent, x, y, width, height, colour) {
  return parent.append('rect').attr('x', x).attr('y', y).attr('width', width)
    .attr('height', height).attr('fill', colour);
}

function drawText(parent, x, y, anchor, text) {
  return parent.append('text').attr('x', x).attr('y', y).attr('text-anchor', anchor).text(text);
}

/* The axis's ticks reach across the plot as its grid. */
function drawAxis(parent, x, y, axis, reach) {
  const drawn = parent.append('g').attr('transform', `translate(${x} ${y})`)
    .call(axis.tickSize(-reach).tickPadding(6)).attr('font-size', null);
  drawn.select('.domain').remove();
  drawn.selectAll('line').attr('stroke', COLOURS.grid);
}

/* Entries are {name, colour}, and wrap at the width. Returns the height. */
function drawLegend(parent, entries, width) {
  let [x, y] = [0, 0];
  for (const {name, colour} of entries) {
    if (x > 0 && x + 16 + textWidth(name) > width) [x, y] = [0, y + 18];
    drawBox(parent, x, y + 3, 12, 12, colour);
    drawText(parent, x + 16, y + 14, 'start', name);
    x += 30 + textWidth(name);
  }
  return entries.length ? y + 22 : 0;
}

/* A row for each {label, note, bars}. Its bars are {value, colour}, each drawn over the last. */
function barChart(rows, {unit, minEnd, legend = []}) {
  const left = 20 + Math.ceil(d3.max(rows, row => textWidth(row.label)) || 0);
  const width = left + PLOT_WIDTH + 30 + Math.ceil(d3.max(rows, row => textWidth(row.note)) || 0);
  const key = d3.create('svg:g').attr('transform', `translate(${left} 6)`);
  const top = 10 + drawLegend(key, legend, width - left);
  const bottom = top + ROW_HEIGHT * rows.length;
  const end = Math.max(minEnd, d3.max(rows, row => d3.max(row.bars, bar => bar.value)) || 0);
  const x = d3.scaleLinear().domain([0, end]).range([0, PLOT_WIDTH]).clamp(true);
  const svg = blankChart(width, bottom + AXIS_HEIGHT);
  svg.append(() => key.node());
  drawAxis(svg, left, bottom, d3.axisBottom(x).ticks(6), bottom - top);
  drawText(svg, left + PLOT_WIDTH / 2, bottom + 36, 'middle', unit);
  rows.forEach((row, index) => {
    const y = top + ROW_HEIGHT * index;
    drawText(svg, left - 8, y + 15, 'end', row.label);
    row.bars.forEach(bar => drawBox(svg, left, y + 3, x(bar.value), 16, bar.colour));
    drawText(svg, left + PLOT_WIDTH + 10, y + 15, 'start', row.note);
  });
  return svg.node();
}

/* The places on an axis of ranks that get a number. */
function rankTicks(count) {
  return d3.range(0, count, 2 ** Math.max(0, Math.ceil(Math.log2(count / 16))));
}

/* A column for each {rank, parts}. Its parts are {value, colour, title}, stacked upwards. */
function columnChart(columns, {unit, minEnd, legend = []}) {
  const [left, height] = [56, 180];
  const pitch = Math.min(900 / columns.length, 40);
  const width = left + Math.max(pitch * columns.length, PLOT_WIDTH) + 20;
  const key = d3.create('svg:g').attr('transform', `translate(${left} 24)`);
  const top = 32 + drawLegend(key, legend, width - left);
  const end = Math.max(minEnd, d3.max(columns, each => d3.sum(each.parts, part => part.value)));
  const y = d3.scaleLinear().domain([0, end]).range([top + height, top]).nice(5);
  const svg = blankChart(width, top + height + AXIS_HEIGHT);
  svg.append(() => key.node());
  drawText(svg, left, 16, 'start', unit);
  drawAxis(svg, left, 0, d3.axisLeft(y).ticks(5), pitch * columns.length);
  const gap = pitch > 5 ? 0.1 * pitch : 0;
  columns.forEach((column, index) => {
    let sum = 0;
    for (const {value, colour, title} of column.parts.filter(part => part.value >= 0)) {
      sum += value;
      drawBox(svg, left + pitch * index + gap, y(sum), pitch - 2 * gap, y(0) - y(value), colour)
        .append('title').text(`rank ${column.rank}: ${title}`);
    }
  });
  for (const index of rankTicks(columns.length))
    drawText(svg, left + pitch * (index + 0.5), top + height + 16, 'middle', columns[index].rank);
  drawText(svg, left + pitch * columns.length / 2, top + height + 36, 'middle', 'rank');
  return svg.node();
}

/* Bytes from each row's ranks to each column's. A cell stands for `step` ranks on either axis. Each
 * shade is for a quarter of the one before, and the lightest for all that is left. */
function matrixChart(bytes, side, step) {
  const [left, top, shades] = [60, 44, 8];
  const max = Math.max(1, d3.max(bytes));
  const cell = Math.min(Math.floor(512 / side), 36);
  const size = cell * side;
  const svg = blankChart(left + size + 190, top + Math.max(size, shades * ROW_HEIGHT) + 12);
  drawText(svg, left + size / 2, 16, 'middle', 'to rank');
  drawText(svg, 0, 0, 'middle', 'from rank')
    .attr('transform', `translate(16 ${top + size / 2}) rotate(-90)`);
  for (const index of rankTicks(side)) {
    drawText(svg, left + cell * (index + 0.5), top - 8, 'middle', index * step);
    drawText(svg, left - 6, top + cell * (index + 0.5) + 4, 'end', index * step);
  }
  const outlines = Array(shades).fill('');
  bytes.forEach((count, index) => {
    if (count > 0)
      outlines[Math.min(Math.floor(Math.log2(max / count) / 2), shades - 1)] +=
        `M${index % side} ${Math.floor(index / side)}h1v1h-1z`;
  });
  outlines.filter((outline, shade) => 4 ** shade <= max).forEach((outline, shade) => {
    const colour = d3.interpolateRgb('#0a3296', '#fff')(shade / shades);
    svg.append('path').attr('transform', `translate(${left} ${top}) scale(${cell})`)
      .attr('shape-rendering', 'crispEdges').attr('fill', colour).attr('d', outline);
    drawBox(svg, left + size + 20, top + ROW_HEIGHT * shade, 16, 16, colour);
    drawText(svg, left + size + 42, top + ROW_HEIGHT * shade + 13, 'start',
      `up to ${formatBytes(Math.floor(max / 4 ** shade))}`);
  });
  const ranks = at => step > 1 ? `ranks ${at * step} to ${(at + 1) * step - 1}` : `rank ${at}`;
  drawBox(svg, left, top, size, size, 'none').attr('stroke', COLOURS.other)
    .attr('pointer-events', 'fill')
    .on('mouseleave', () => showTooltip(d3.event, []))
    .on('mousemove', () => {
      const [x, y] = d3.mouse(svg.node());
      const [to, from] = [x - left, y - top].map(
        at => Math.max(0, Math.min(Math.floor(at / cell), side - 1)));
      showTooltip(d3.event,
        [`from ${ranks(from)} to ${ranks(to)}: ${formatBytes(bytes[from * side + to])}`]);
    });
  return svg.node();
}
