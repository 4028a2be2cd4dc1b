// Turns figures and names into words.

export const count = (number) => number.toLocaleString('en');

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

export function bytes(number) {
  const unit = Math.min(4, Math.floor(Math.log2(Math.max(1, number)) / 10));
  const digits = { maximumFractionDigits: unit > 1 ? 1 : 0 };
  return `${(number / 1024 ** unit).toLocaleString('en', digits)} ${['B', 'kB', 'MB', 'GB', 'TB'][unit]}`;
}

export function duration(seconds) {
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const moment = (time) => new Date(time).toLocaleString();

export const tableName = (table) => `${table.schema}.${table.name}`;

/** Returns a table's name as a parameter file has it. */
export const quotedName = (table) =>
  [table.schema, table.name].map((part) => `"${part.replaceAll('"', '""')}"`).join('.');

export const groupLink = (name, tab) => `#/groups/${encodeURIComponent(name)}${tab ? `/${tab}` : ''}`;

export const pipelineLink = (replicat) => `#/pipelines/${encodeURIComponent(replicat)}`;
