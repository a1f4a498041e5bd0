// Asking the controller, and owning up when it does not answer.

// A hidden tab asks seldom, just to keep its title true.
const interval = () => document.hidden ? 30e3 : 1500;
const patience = 5000;

// seen is the last complete answer, and failure why the latest try brought none.
let seen, failure, asking = false, nextAsk;

async function get(path, parameters) {
  // The query may hold Hadoop's user.name.
  const query = new URLSearchParams({...Object.fromEntries(new URLSearchParams(location.search)), ...parameters});
  const response = await fetch(`${path}?${query}`, {signal: AbortSignal.timeout(patience)});
  if (!response.ok) throw new Error(`${response.status}: ${(await response.text()).trim().slice(0, 200)}`);
  return response.json();
}

async function ask() {
  if (asking) return;
  asking = true;
  clearTimeout(nextAsk);
  try {
    const [status, report, listing] = await Promise.all([get('status.json'), get('controller.json'), get('history.json', {last: askedEntries})]);
    for (const list of ['findings', 'namenodes', 'controllers', 'journalnodes']) status[list] ??= [];
    status.verdict.candidates ??= [];
    seen = {status, report, listing, at: Date.now()};
    failure = '';
  } catch (error) {
    failure = {TimeoutError: `silent for ${patience / 1000} s`, TypeError: 'no connection'}[error.name] ?? error.message;
  }
  asking = false;
  nextAsk = setTimeout(ask, interval());
  render();
}

function staleView() {
  const who = seen ? `${seen.report.namenode}'s controller` : 'The controller';
  return [
    el('b', failure ? `${who} does not answer (${failure}). ` : 'Waiting for fresh data. '),
    seen && `This is the cluster as it was at ${dateAndClock(seen.status.at)}, and it may have changed. `,
    failure && prose('Try another controller, or `haadmin -status`.'),
  ];
}

function render() {
  // Age alone makes an answer stale, as after a laptop's sleep.
  const stale = Boolean(failure || seen && Date.now() - seen.at > interval() + patience);
  document.body.classList.toggle('stale', stale);
  show('stale', stale && staleView());
  if (!seen) return;
  const {status, report, listing} = seen, {mark, headline} = judge(status);
  const now = Date.parse(status.at) + Date.now() - seen.at;
  document.title = `${stale ? '? Out of date' : mark + ' ' + headline} · ${status.nameservice}`;
  show('name', el('h1', status.nameservice), el('span.soft', `as ${report.namenode}'s controller sees it`));
  show('updated', stale ? 'Out of date since ' : 'Live · ', clock(status.at));
  show('verdict', verdictView(status, report, stale));
  show('findings', findingsView(status, report));
  show('topology', topologyView(status));
  show('failover', failoverView(listing.entries, now));
  show('drills', drillsView(listing.entries, report.drills, now));
  show('history', historyView(listing));
}

document.addEventListener('toggle', ({target}) => {
  if (target.open === opened.has(target.dataset.key)) return;
  opened[target.open ? 'add' : 'delete'](target.dataset.key);
  render();
}, true);
document.addEventListener('visibilitychange', () => { render(); ask(); });
// A fault in this script must not leave an old verdict looking live.
addEventListener('unhandledrejection', ({reason}) => {
  document.body.classList.add('stale');
  show('stale', el('b', `This page cannot show the controller's answer (${reason}). `), prose('Reload it, or use `haadmin -status`.'));
});
setInterval(() => asking && render(), 1000);
for (const link of document.querySelectorAll('nav a')) link.search = location.search;
show('zone', Intl.DateTimeFormat().resolvedOptions().timeZone);
ask();
