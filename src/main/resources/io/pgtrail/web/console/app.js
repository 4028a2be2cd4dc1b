// The frame: the bar, the session, and which page is shown.
// A page may return an object with update(), which refreshes it, and showTab(), which changes its tab in place.

import { call, get, session } from './api.js';
import { h, put } from './dom.js';
import { attempt, button } from './forms.js';
import { groupPage } from './group.js';
import { showLogin } from './login.js';
import { overviewPage } from './overview.js';
import { pipelinePage } from './pipeline.js';
import { settingsPage } from './settings.js';
import { agreesToDrop, hasUnsavedWork } from './unsaved.js';
import { notice } from './widgets.js';
import { wizardPage } from './wizard.js';

const REFRESH_MILLIS = 1500;
const PAGES = new Map([
  ['groups', groupPage],
  ['pipelines', pipelinePage],
  ['new', wizardPage],
  ['settings', settingsPage],
]);

const root = document.documentElement;
const [bar, trouble, offline, login, main] = ['bar', 'trouble', 'offline', 'login', 'page'].map((id) =>
  document.getElementById(id),
);
let shown = {};

function switchTheme() {
  const isDark = root.dataset.theme
    ? root.dataset.theme === 'dark'
    : matchMedia('(prefers-color-scheme: dark)').matches;
  root.dataset.theme = isDark ? 'light' : 'dark';
  localStorage.theme = root.dataset.theme;
}

async function logOut() {
  if (hasUnsavedWork() && !(await agreesToDrop())) return;
  try {
    await call('DELETE', 'session');
  } catch (failure) {
    // A session that has ended by itself is as good as one that is ended here.
    if (failure.status !== 401) {
      failure.message = `You are still logged in. ${failure.message}`;
      throw failure;
    }
  }
  put(main);
  session.onEnd();
}

function drawBar() {
  const { who } = session;
  const link = (href, label, isCurrent) => h('a', { href, 'aria-current': isCurrent && 'page' }, label);
  const isSettings = shown.section === 'settings';
  const deployment = who?.deployment && h('span.muted', {}, who.deployment);
  put(
    bar,
    h('a.brand', { href: '#/' }, h('img', { src: 'icon.svg', alt: '' }), 'pgtrail', deployment),
    who &&
      h(
        'nav',
        { 'aria-label': 'Pages' },
        link('#/', 'Pipelines', !isSettings),
        link('#/settings', 'Settings', isSettings),
      ),
    h(
      'div.account',
      {},
      who && h('span.muted', {}, `${who.user} · ${who.role.toLowerCase()}`),
      h('button', { onclick: switchTheme, 'aria-label': 'Switch between light and dark' }, '◐'),
      who && button('Log out', ({ target }) => attempt(target, trouble, logOut)),
    ),
  );
}

/** Goes on until another page takes its place. After a failure the page stays, and shows that it is out of date. */
async function keepFresh(page, update) {
  let since = null;
  while (page.isConnected) {
    try {
      if (session.who && !document.hidden) {
        await update();
        since = ` The page shows how things stood at ${new Date().toLocaleTimeString()}.`;
        page.classList.remove('stale');
        if (page.isConnected) put(offline);
      }
    } catch (failure) {
      page.classList.toggle('stale', Boolean(session.who));
      if (page.isConnected && session.who)
        put(offline, notice('bad', failure.message, (failure.remedy ?? '') + (since ?? '')));
    }
    await new Promise((resume) => setTimeout(resume, REFRESH_MILLIS));
  }
}

/** Group names are upper case, however the address has them. */
function parseAddress() {
  const [section, name, tab] = location.hash.split('/').slice(1);
  return { hash: location.hash, section, name: name?.toUpperCase(), tab };
}

function navigate() {
  const wanted = parseAddress();
  const { view } = shown;
  if (view?.showTab && main.firstChild && wanted.section === shown.section && wanted.name === shown.name) {
    shown = { ...wanted, view };
    view.showTab(wanted.tab);
    return;
  }
  const page = h('div.stack');
  put(offline);
  put(trouble);
  put(main, page).focus({ preventScroll: true });
  scrollTo(0, 0);
  document.title = wanted.name ? `${wanted.name} · pgtrail` : 'pgtrail';
  shown = { ...wanted, view: (PAGES.get(wanted.section) ?? overviewPage)(page, wanted.name, wanted.tab) };
  drawBar();
  if (shown.view) keepFresh(page, shown.view.update);
}

/** The browser has changed the address already, so that is put back until the user has agreed. */
async function followAddress() {
  const wanted = location.hash;
  if (!session.who || wanted === shown.hash) return;
  if (hasUnsavedWork()) {
    history.pushState(null, '', shown.hash);
    if (!(await agreesToDrop())) return;
    history.replaceState(null, '', wanted || '#/');
  }
  navigate();
}

function resume() {
  main.hidden = false;
  if (hasUnsavedWork()) {
    history.replaceState(null, '', shown.hash);
    drawBar();
  } else {
    put(main);
    navigate();
  }
}

session.onEnd = () => {
  session.who = null;
  main.hidden = true;
  put(offline);
  drawBar();
  showLogin(login, hasUnsavedWork() && 'Your session has ended. What you have typed is still there.', resume);
};

if (localStorage.theme) root.dataset.theme = localStorage.theme;
addEventListener('hashchange', followAddress);
session.who = await get('session').catch(() => null);
if (session.who) navigate();
else session.onEnd();
