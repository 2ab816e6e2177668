// The search form. Its fields are the API's filters, and so are the address's parameters.

import { h } from '../dom.js';
import { capital } from '../format.js';
import { chip, field, options, reasons, statuses } from '../parts.js';

const times = ['since', 'until'];
const messageId = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/i;

/** The list's address for these filters with some changed. An empty value removes one. */
export function listLink(filters, changes) {
  const query = new URLSearchParams(filters);
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return query.size ? `#/messages?${query}` : '#/messages';
}

export function statusChips(filters) {
  return h('nav.chips', { 'aria-label': 'Status' }, ['', ...statuses].map((status) =>
    chip(capital(status || 'all'), listLink(filters, { status }), status === (filters.get('status') ?? ''))));
}

/** refresh is called for a search that is the one already shown. */
export function searchForm(filters, refresh) {
  const input = (name, attributes) => h('input', { name, value: filters.get(name), autocapitalize: 'off', ...attributes });
  const time = (name) => input(name, { type: 'datetime-local', step: 1, value: localTime(filters.get(name)) });
  const reason = h('select', { name: 'reason' }, options(['', ...Object.keys(reasons)]));
  reason.value = filters.get('reason') ?? '';

  const onsubmit = (event) => {
    event.preventDefault();
    const values = Object.fromEntries([...new FormData(event.target)].map(([name, value]) =>
      [name, value && times.includes(name) ? new Date(value).toJSON() : value.trim()]));
    // An id, bare or as a Message-ID in angle brackets, leads straight to its message.
    const [id] = /^<|^[^@]*$/.test(values.address) && values.address.match(messageId) || [];
    const link = id ? `#/messages/${id}` : listLink(filters, values);
    if (link === location.hash) refresh();
    else location.hash = link;
  };
  return h('form.card.search', { role: 'search', onsubmit },
    h('div.line',
      input('address', { type: 'search', placeholder: 'Recipient’s address, or id', 'aria-label': 'Recipient or id' }),
      h('button.primary', 'Search')),
    h('details', { open: ['tag', 'reason', 'key', ...times].some((name) => filters.has(name)) },
      h('summary', 'More filters'),
      h('div.more',
        field('Tag', input('tag', { placeholder: 'name:value' })),
        field('Reason', reason),
        field('API key', input('key', { placeholder: 'Its name' })),
        field('Since', time('since')),
        field('Until', time('until')))));
}

/** A time as a datetime-local input wants it: in the browser's zone, without saying so. */
function localTime(text) {
  const time = new Date(text ?? NaN);
  return new Date(time - time.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 19);
}
