// The frame: logging in, the bar, and which page is shown. A page may return what refreshes it.

import { call, get, session } from './api.js';
import { settingsPage } from './editor.js';
import { groupPage } from './group.js';
import { overviewPage } from './overview.js';
import { failed, field, form, h, put } from './ui.js';
import { wizardPage } from './wizard.js';

const REFRESH_MILLIS = 2000;
const [bar, offline, main] = ['bar', 'offline', 'page'].map((id) => document.getElementById(id));
const root = document.documentElement;

function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  localStorage.theme = root.dataset.theme = isDark ? 'light' : 'dark';
}

async function logOut() {
  await call('DELETE', 'session').catch(() => {});
  session.onEnd();
}

function drawBar(section) {
  const { who } = session;
  const link = (href, label, isCurrent) => h('a', { href, 'aria-current': isCurrent && 'page' }, label);
  put(bar, h('a.brand', { href: '#/' }, h('img', { src: 'icon.svg', alt: '' }), 'pgtrail', who?.deployment && h('span.muted', {}, who.deployment)),
    who && h('nav', { 'aria-label': 'Pages' }, link('#/', 'Pipelines', section !== 'settings'), link('#/settings', 'Settings', section === 'settings')),
    h('div.account', {}, who && h('span.muted', {}, who.user + ' · ' + who.role.toLowerCase()),
      h('button', { onclick: switchTheme, 'aria-label': 'Switch between light and dark' }, '◐'), who && h('button', { onclick: logOut }, 'Log out')));
}

function loginPage(page) {
  put(page, h('section.card.login', {}, h('h1', {}, 'Log in'),
    form('Log in', async (values) => {
      session.who = await call('POST', 'session', Object.fromEntries(values));
      navigate();
    }, [field('User', { name: 'user', required: true, autocomplete: 'username' }), field('Password', { name: 'password', type: 'password', required: true, autocomplete: 'current-password' })])));
  page.querySelector('input').focus();
}

/** Until another page takes its place. What it shows stays there through a failure. */
async function keepFresh(page, update) {
  while (page.isConnected) {
    try {
      if (!document.hidden) await update();
      put(offline).hidden = true;
    } catch (failure) {
      if (page.isConnected) put(offline, failed(failure)).hidden = false;
    }
    await new Promise((resume) => setTimeout(resume, REFRESH_MILLIS));
  }
}

function navigate() {
  const [section, name, tab] = location.hash.split('/').slice(1).map(decodeURIComponent);
  const page = h('div.stack');
  drawBar(section);
  offline.hidden = true;
  put(main, page).focus({ preventScroll: true });
  document.title = (name ? name + ' · ' : '') + 'pgtrail';
  const open = !session.who ? loginPage : new Map([['groups', groupPage], ['new', wizardPage], ['settings', settingsPage]]).get(section) ?? overviewPage;
  const update = open(page, name, tab);
  if (update) keepFresh(page, update);
}

if (localStorage.theme) root.dataset.theme = localStorage.theme;
session.onEnd = () => {
  session.who = null;
  navigate();
};
addEventListener('hashchange', navigate);
session.who = await get('session').catch(() => null);
navigate();
