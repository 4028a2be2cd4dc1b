// The login form. It covers the page and leaves it in place, so that typed work outlasts a session.

import { call, session } from './api.js';
import { h, put } from './dom.js';
import { field, form } from './forms.js';

export function showLogin(place, note, onLogin) {
  async function logIn(values) {
    session.who = await call('POST', 'session', Object.fromEntries(values));
    put(place);
    onLogin();
  }

  const fields = [
    note && h('p.muted', {}, note),
    field('User', { name: 'user', required: true, autocomplete: 'username' }),
    field('Password', {
      name: 'password',
      type: 'password',
      required: true,
      autocomplete: 'current-password',
    }),
  ];
  put(place, h('section.card.login', {}, h('h1', {}, 'Log in'), form('Log in', logIn, fields)));
  place.querySelector('input').focus();
}
