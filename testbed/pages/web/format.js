/* Numbers and commands as a reader expects them. */
/* exported counted, formatBytes, formatDuration, formatShare, shellLine, significant, unitOfTime */
'use strict';

function significant(number, digits) {
  return String(Number(number.toPrecision(digits)));
}

function counted(count, noun) {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

function formatBytes(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
  let step = 0;
  while (bytes >= 1024 ** (step + 1) && step < units.length - 1) step++;
  const number = bytes / 1024 ** step;
  return `${Number.isInteger(number) ? number : number.toFixed(1)} ${units[step]}`;
}

function unitOfTime(seconds) {
  const units = [{name: 's', seconds: 1}, {name: 'ms', seconds: 1e-3}, {name: 'µs', seconds: 1e-6}];
  return units.find(unit => seconds >= unit.seconds) || {name: 'ns', seconds: 1e-9};
}

function formatDuration(seconds) {
  const unit = unitOfTime(seconds);
  return seconds ? `${significant(seconds / unit.seconds, 3)} ${unit.name}` : '0 s';
}

/* A little is never rounded to nothing. */
function formatShare(share) {
  return share > 0 && share < 0.005 ? '<1%' : `${Math.round(100 * share)}%`;
}

function shellLine(words) {
  const quoted = word => `'${word.replace(/'/g, "'\\''")}'`;
  return words.map(word => /^[-\w=+,./:@%]+$/.test(word) ? word : quoted(word)).join(' ');
}
