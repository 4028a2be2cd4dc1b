// Knows whether the page has typed work that leaving it would drop.

import { ask } from './forms.js';

const checks = new Map();

/** The check counts for as long as the element is on the page. */
export const watchWork = (element, isUnsaved) => checks.set(element, isUnsaved);

export function hasUnsavedWork() {
  for (const element of checks.keys()) {
    if (!element.isConnected) checks.delete(element);
  }
  return [...checks.values()].some((isUnsaved) => isUnsaved());
}

export const agreesToDrop = () =>
  ask('Leave this page?', 'What you have typed here has not been saved.', 'Leave');

addEventListener('beforeunload', (event) => {
  if (hasUnsavedWork()) event.preventDefault();
});
