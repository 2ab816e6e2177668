// Draws the processors' state machine, with the number now in each state.

import { h } from '../dom.js';
import { number } from '../format.js';

const states = [
  { name: 'Disponible', meaning: 'just spawned', leavesOn: 'Start' },
  { name: 'Validando', meaning: 'with a validator', leavesOn: 'Validated' },
  { name: 'Guardando', meaning: 'with a persister', leavesOn: 'Stored' },
  { name: 'Notificado', meaning: 'with a notifier', leavesOn: 'Notified' },
];

export function machine(feed) {
  const moving = feed.sum(({ monitors }) => monitors.transactions?.rate) > 0;
  return h(moving ? 'div.machine.moving' : 'div.machine',
    states.map(({ name, meaning, leavesOn }) => {
      const live = feed.sum(({ monitors }) => monitors.transactions?.processors[name]);
      return [
        h(live ? 'div.state.occupied' : 'div.state', h('b', number(live)), h('strong', { lang: 'es' }, name), h('small', meaning)),
        h('div.arrow', h('span', leavesOn)),
      ];
    }),
    h('div.end', { role: 'img', 'aria-label': 'The processor stops' }),
    h('div.resume', h('span', 'Resume: claimed from the store')));
}
