// The past: failovers, drills and the history.

const askedEntries = 150, shownEntries = 8, shownDrills = 30;

// opened holds the keys of the details that the reader has opened.
const opened = new Set();

function details(key, summary, content) {
  const node = el('details', summary, opened.has(key) && content());
  node.dataset.key = key;
  node.open = opened.has(key);
  return node;
}

const total = phases => phases.reduce((sum, phase) => sum + phase.nanoseconds, 0);
const percent = (part, whole) => 100 * part / (whole || 1) + '%';

function timeline(phases) {
  const whole = total(phases);
  let start = 0;
  return el('div.timeline', phases.map(({name, nanoseconds, result}) => {
    const bar = styled(el('div'), {marginLeft: `min(${percent(start, whole)}, 100% - 2px)`, width: percent(nanoseconds, whole)});
    start += nanoseconds;
    return [el('span', name), el('div.track', bar), el('span.took', duration(nanoseconds)), result && el('small', result)];
  }));
}

function failoverView(entries, now) {
  const last = entries.findLast(e => e.kind === 'promoted' && e.from), phases = last?.phases ?? [];
  return [el('h2', 'Last failover'), el('div.card', !last ? el('p.soft', 'None is on record.') : [
    el('div.spread', el('b', `${last.from} → ${last.namenode}`), el('small', ago(last.at, now))),
    el('p.soft', last.summary),
    timeline(phases),
    el('p', el('small', `${duration(total(phases))} in all, not counting the wait for the lock to come free`)),
  ])];
}

const outage = drill => drill.outage_nanoseconds ? duration(drill.outage_nanoseconds) : 'an unknown time';

function trend(drills) {
  const longest = Math.max(...drills.map(d => d.outage_nanoseconds)), budget = drills.at(-1).budget_nanoseconds;
  // A budget far above the bars would flatten them.
  const top = budget <= 3 * longest ? Math.max(longest, budget) : longest;
  const worst = drills.findLast(d => d.outage_nanoseconds === longest);
  const bars = drills.map(drill => {
    const failed = drill.result === 'failed', height = drill.outage_nanoseconds ? percent(drill.outage_nanoseconds, top) : '100%';
    const bar = el(failed ? 'li.bad' : 'li', failed ? el('small.state', signs.bad) : (drill === worst || drills.length <= 6) && el('small', outage(drill)), styled(el('div'), {height}));
    bar.title = bar.ariaLabel = `${dateAndClock(drill.began)}: ${drill.result}; writes paused for ${outage(drill)}`;
    return bar;
  });
  return [
    el('ul.trend', budget <= top && styled(el('li.budget'), {bottom: percent(budget, top)}), bars),
    el('p', el('small', drills.length > 1 ? `The pause in writes in the last ${drills.length} drills, oldest first` : 'The pause in writes',
      budget <= top && '. The dashed line is the budget')),
  ];
}

function scheduleView(drills) {
  if (drills.halted) return state('warn', 'The schedule is stopped until the failure is acknowledged');
  if (drills.next) return `Next: ${dateAndClock(drills.next)}`;
  return prose('This controller has no schedule. `haadmin -drill` runs one now.');
}

function drillsView(entries, drills, now) {
  const ended = entries.map(e => e.drill).filter(d => d?.result === 'passed' || d?.result === 'failed').slice(-shownDrills);
  const last = ended.at(-1) ?? drills.last;
  return [el('h2', 'Drills'), el('div.card',
    !last ? el('p.soft', 'None has been run.') : [
      el('div.spread', last.result === 'passed' ? state('good', 'The last one passed') : state('bad', 'The last one failed'), el('small', ago(last.ended, now))),
      el('p.soft', `Writes paused for ${outage(last)} of the ${duration(last.budget_nanoseconds)} allowed. Of ${count(last.writes)} acknowledged, ${count(last.verified)} were found.`),
    ],
    ended.length > 0 && trend(ended),
    el('p.soft', scheduleView(drills)))];
}

function entryState(e) {
  if (e.drill) return [new Map([['passed', 'good'], ['failed', 'bad']]).get(e.drill.result) ?? 'warn', 'drill ' + e.drill.result];
  const tone = new Map([['blocked', 'bad'], ['promoted', 'good']]).get(e.kind) ?? 'plain';
  return [tone, e.kind.split('-')[0]];
}

function entryView(e) {
  const cells = [el('small', dateAndClock(e.at)), state(...entryState(e)), el('span', e.summary)];
  return el('li', details('entry ' + e.id, el('summary.entry', cells), () => el('div.detail',
    el('p.soft', 'By ', e.actor),
    e.phases && timeline(e.phases),
    e.drill?.promotion && [el('p.soft', `${e.drill.successor}'s promotion`), timeline(e.drill.promotion)],
    e.drill?.warnings?.map(warning => el('p', state('warn', 'Warning: '), prose(warning))))));
}

function historyView({entries, incomplete}) {
  const newest = entries.toReversed(), older = newest.slice(shownEntries);
  return [
    el('h2', 'History'),
    el('ul.card.rows',
      incomplete && el('li', state('warn', 'Entries may be missing: '), incomplete),
      newest.length ? newest.slice(0, shownEntries).map(entryView) : el('li.soft', 'Nothing is on record.')),
    older.length > 0 && details('older', el('summary', count(older.length) + ' older'), () => el('ul.card.rows', older.map(entryView),
      entries.length === askedEntries && el('li.soft', prose('`haadmin -history -n 0` lists any earlier ones.')))),
  ];
}
