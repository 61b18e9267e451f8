/* What all pages are built from. A string that is given to these functions is always text. */
/* exported element, embeddedData, figure, list, parsedSvg, preformatted, saveSvg,
   setTitle, table, verdict */
'use strict';

function embeddedData() {
  return JSON.parse(document.getElementById('data').textContent);
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function setTitle(title) {
  document.title = document.querySelector('h1').textContent = title;
}

function list(items) {
  const made = element('ul');
  items.forEach(item => made.append(element('li', item)));
  return made;
}

function preformatted(text) {
  return element('pre', text.replace(/\r\n?/g, '\n'));
}

function table(headings, rows) {
  const line = (tag, cells) => element('tr', ...cells.map(cell => element(tag, cell)));
  const made = element('table', line('th', headings));
  rows.forEach(row => made.append(line('td', row)));
  return made;
}

function verdict(isGood, text, reasons) {
  const box = element('div', element('b', text), reasons.length ? list(reasons) : '');
  box.className = isGood ? 'good' : 'bad';
  return box;
}

/* Only for pictures that lambdabed itself has drawn. */
function parsedSvg(markup) {
  return new DOMParser().parseFromString(markup, 'image/svg+xml').documentElement;
}

function saveSvg(name, svg) {
  const notXml = /[^\t\n\r\P{Cc}]|[\ufffe\uffff]/gu;
  const markup = new XMLSerializer().serializeToString(svg).replace(notXml, '?');
  const link = element('a');
  link.href = URL.createObjectURL(new Blob([markup], {type: 'image/svg+xml'}));
  link.download = `${name}.svg`;
  link.click();
}

/* A chart with a button that saves it under the name. */
function figure(name, caption, svg) {
  const button = element('button', 'Save as SVG');
  button.dataset.save = name;
  button.onclick = () => saveSvg(name, svg);
  const scroller = element('div', svg);
  scroller.className = 'scroller';
  return element('figure', element('figcaption', caption, button), scroller);
}
