/* Paints the timeline's bands: into pixels for the screen, where that takes the same time however
 * much there is to show, and into paths for a saved figure.
 *
 * A painter has fill(x, width, top, bottom, colour), for boxes that do not overlap. The first two
 * are whole pixels. */
/* global d3 */
/* exported PathPainter, PixelPainter, paintBand */
'use strict';

/* A box that covers a part of a pixel gives it that part of its colour. */
class PixelPainter {
  constructor(width, height) {
    this.width = width;
    this.height = height;
    this.image = new ImageData(width, height);
    this.light = this.image.data.fill(255);
    this.pixels = new Uint32Array(this.light.buffer);
  }

  prepare(colour) {
    const {r, g, b} = d3.rgb(colour);
    const [solid] = new Uint32Array(Uint8Array.of(r, g, b, 255).buffer);
    return {solid, red: 255 - r, green: 255 - g, blue: 255 - b};
  }

  fill(x, width, top, bottom, ink) {
    const {light, pixels} = this;
    for (let y = Math.max(Math.floor(top), 0); y < bottom && y < this.height; y++) {
      const cover = Math.min(bottom, y + 1) - Math.max(top, y);
      const first = y * this.width + x;
      for (let at = first; at < first + width; at++) {
        if (cover === 1) {
          pixels[at] = ink.solid;
        } else {
          light[4 * at] -= cover * ink.red;
          light[4 * at + 1] -= cover * ink.green;
          light[4 * at + 2] -= cover * ink.blue;
        }
      }
    }
  }

  showOn(canvas) {
    const {width, height} = this;
    Object.assign(canvas, {width, height});
    canvas.getContext('2d').putImageData(this.image, 0, 0);
  }
}

class PathPainter {
  constructor() {
    this.outlines = new Map();
  }

  prepare(colour) {
    if (!this.outlines.has(colour)) this.outlines.set(colour, []);
    return this.outlines.get(colour);
  }

  fill(x, width, top, bottom, outline) {
    const [y, end] = [top, bottom].map(at => Number(at.toFixed(2)));
    if (end > y) outline.push(`M${x} ${y}h${width}V${end}H${x}z`);
  }

  showOn(group) {
    for (const [colour, outline] of this.outlines)
      if (outline.length) group.append('path').attr('fill', colour).attr('d', outline.join(''));
  }
}

/* Stacks each pixel's shares upwards. Neighbours that are alike become one box. */
function paintBand(painter, band, view, top, height) {
  const shares = band.shares(view);
  const inks = band.colours.map(colour => painter.prepare(colour));
  const count = inks.length;
  const areAlike = (a, b) => {
    let k = 0;
    while (k < count && shares[a * count + k] === shares[b * count + k]) k++;
    return k === count;
  };
  for (let x = 0, end = 1; x < view.width; x = end++) {
    while (end < view.width && areAlike(x, end)) end++;
    for (let k = 0, y = top + height; k < count; k++) {
      const size = height * shares[x * count + k];
      if (size > 0) painter.fill(x, end - x, y - size, y, inks[k]);
      y -= size;
    }
  }
}
