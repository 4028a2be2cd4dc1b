// The fields of one database's address.

import { h, put } from './dom.js';
import { field } from './forms.js';

const URL_PARTS =
  /^(?:(?:jdbc:)?postgres(?:ql)?:\/\/|(?=.*@.*\/))(?:([^:@/]*)(?::(.*))?@)?([^/?@]*)(?:\/([^?]*))?(?:\?(.*))?$/is;
const TLS_MODES = [
  ['prefer', 'If the server has it'],
  ['require', 'Required'],
  ['verify-ca', 'Required, from a known authority'],
  ['verify-full', 'Required, and verified'],
  ['disable', 'Off'],
];

/** The options of a URL that have a field, and the names of those fields. */
const OPTIONS = new Map([
  ['user', 'user'],
  ['password', 'password'],
  ['dbname', 'database'],
  ['sslmode', 'tls'],
  ['sslrootcert', 'authority'],
]);

/** People paste passwords with a bare percent sign too. */
function decode(text = '') {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Returns the fields' values and the names of the options that have no field, or null if the text is no URL. */
function takeApart(text) {
  const [whole, user, password, host, database, query = ''] = text.trim().match(URL_PARTS) ?? [];
  if (!whole) return null;
  const values = { host, database: decode(database), user: decode(user), password: decode(password) };
  const dropped = [];
  for (const [, name, value] of query.matchAll(/([^&=]+)=([^&]*)/g)) {
    if (OPTIONS.has(name) && (name !== 'sslmode' || TLS_MODES.some(([mode]) => mode === value)))
      values[OPTIONS.get(name)] = decode(value);
    else dropped.push(name);
  }
  return { values, dropped };
}

export function connection(side, title, hint) {
  const name = (part) => `${side}-${part}`;
  const remark = h('p.alarm', { role: 'status' });
  const modes = TLS_MODES.map(([value, label]) => h('option', { value }, label));
  const authority = field(
    'Root certificate',
    { name: name('authority'), placeholder: 'conf/root.crt', pattern: String.raw`[\w\/.\-]*` },
    'A file in Manager’s home. Leave it empty for the authorities that the system trusts.',
  );
  const fields = h(
    'fieldset',
    {},
    h('legend', {}, title),
    h('p.muted', {}, hint),
    field(
      'Host and port',
      {
        name: name('host'),
        required: true,
        placeholder: 'db.example.com:5432',
        pattern: String.raw`\s*[^@\/?\s]+\s*`,
      },
      'Or paste a postgresql:// URL here.',
    ),
    field('Database', { name: name('database'), required: true }),
    field('User', { name: name('user'), required: true, autocomplete: 'off' }),
    field('Password', { name: name('password'), type: 'password', autocomplete: 'new-password' }),
    h('label.field', {}, h('span', {}, 'TLS'), h('select', { name: name('tls') }, modes)),
    authority,
    remark,
  );

  function showAuthority() {
    authority.hidden = !fields.elements[name('tls')].value.startsWith('verify');
  }

  /** Returns whether the text was a URL. */
  function spread(input, text) {
    const url = input.type !== 'password' && takeApart(text);
    if (url) {
      for (const [part, value] of Object.entries(url.values)) fields.elements[name(part)].value = value;
      put(
        remark,
        url.dropped.length > 0 && `These options of the URL are not used: ${url.dropped.join(', ')}.`,
      );
    }
    showAuthority();
    return Boolean(url);
  }

  fields.addEventListener('paste', (event) => {
    if (spread(event.target, event.clipboardData.getData('text'))) event.preventDefault();
  });
  fields.addEventListener('change', ({ target }) => spread(target, target.value));
  showAuthority();
  return fields;
}

/** Returns the URL that the form's values stand for. */
export function address(values, side) {
  const value = (part) => values.get(`${side}-${part}`);
  const encoded = (part) => encodeURIComponent(value(part));
  const password = value('password') && `:${encoded('password')}`;
  const authority = value('tls').startsWith('verify') ? `&sslrootcert=${value('authority') || 'system'}` : '';
  return `postgresql://${encoded('user')}${password}@${value('host').trim()}/${encoded('database')}?sslmode=${value('tls')}${authority}`;
}
