// The view that asks for a key.

import { storeKey } from './api.js';
import { h } from './dom.js';
import { field, problem } from './parts.js';

/** refused says that the last key was wrong; adminOnly, that it was right but may not see this view. */
export function keyView({ refused, adminOnly, entered }) {
  const secret = h('input', { name: 'key', type: 'password', required: true, autofocus: true, autocomplete: 'current-password' });
  const lasting = h('input', { type: 'checkbox' });
  const onsubmit = (event) => {
    event.preventDefault();
    storeKey(secret.value.trim(), lasting.checked);
    entered();
  };
  return h('form.card.key', { onsubmit },
    h('h1', adminOnly ? 'This view needs the admin key' : 'Enter a key'),
    h('p.muted', 'The admin key opens everything. An API key opens its own messages, and can send.'),
    refused && problem(new Error('That key was not accepted. Enter the secret alone, without its name.')),
    field('Key', secret),
    h('label.check', lasting, 'Remember it in this browser'),
    h('button.primary', 'Open the console'));
}
