// The lower half of the overview: the four monitors, the store and relays, and the nodes.

import { h } from '../dom.js';
import { capital, duration, number, plural } from '../format.js';
import { ago, badge, card, table } from '../parts.js';

const monitors = ['transactions', 'validation', 'persistence', 'notification'];
const errorsShown = 6;

export function monitorsCard(feed) {
  const rows = monitors.map((name) => {
    const total = (figure) => h('td', number(feed.sum((report) => report.monitors[name]?.[figure])));
    const latency = (quantile) => feed.latency(name, quantile);
    return h('tr',
      h('th', { scope: 'row' }, capital(name)),
      ['processed', 'failed', 'rate'].map(total),
      ['p50', 'p99'].map(latency).map((seconds) => h('td', seconds === null ? '–' : duration(seconds))),
      total('mailbox'));
  });
  return card(['Monitors', h('small', coverage(feed))],
    table('figures', ['Monitor', 'Processed', 'Failed', 'Per second', 'Median', 'p99', 'Mailbox'], rows),
    recentErrors(feed));
}

/** Says which nodes the live figures come from. */
export function coverage({ reports, members }) {
  if (reports.length === 1 && members.length <= 1) return `node ${reports[0].node}`;
  if (reports.length >= members.length) return plural(reports.length, 'node');
  return `${reports.length} of ${members.length} nodes: the others’ answers do not reach this console`;
}

function recentErrors(feed) {
  const errors = feed.reports
    .flatMap((report) => Object.values(report.monitors))
    .flatMap(({ node, monitor, recent_errors: recent }) => recent.map((error) => ({ ...error, node, monitor })))
    .sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  return errors.length > 0 && [
    h('h3', 'Recent errors'),
    h('ul.rows', errors.slice(0, errorsShown).map(({ error, count, at, node, monitor }) =>
      h('li',
        h('span', error, h('small', capital(monitor), feed.reports.length > 1 && ` on ${node}`, count > 1 && ` · ${number(count)} times`)),
        ago(at)))),
  ];
}

export function healthCard(feed) {
  const relays = Map.groupBy(feed.reports.flatMap(({ relays }) => relays), ({ name }) => name);
  return card('Store and relays',
    h('ul.rows',
      healthRow('Store', feed.reports.map(({ store }) => store), feed.store.as_of ? ['counted ', ago(feed.store.as_of)] : 'not counted yet'),
      [...relays].map(([name, views]) => healthRow(name, views, views[0].inbox
        ? 'captures mail, delivers none'
        : plural(views.reduce((sum, { connections }) => sum + connections, 0), 'connection')))),
    feed.members.length > 0 && [
      h('h3', 'Nodes'),
      h('ul.rows', feed.members.map(({ name, version, started_at: started, in_flight: inFlight }) =>
        h('li', h('span', h('strong', name), h('small', `${version} · started `, ago(started))), h('span.muted', `${number(inFlight)} in flight`)))),
    ]);
}

/** views holds each node's view of one thing. It is shown as down if any node finds it so. */
function healthRow(name, views, whenUp) {
  const down = views.find(({ up }) => !up);
  return h('li',
    h('span', h('strong', name), h('small', down ? [down.since && ['went down ', ago(down.since), ': '], down.reason] : whenUp)),
    badge(down ? 'down' : 'up'));
}
