// The present: the verdict, the findings and the members.

// judge cuts the verdict, which is haadmin's word for word, into a headline and its reason.
function judge({verdict}) {
  const [headline, ...rest] = verdict.summary.split(': ');
  const [tone, mark] = {yes: ['good', signs.good], no: ['bad', signs.bad]}[verdict.canFailOver] ?? ['warn', '?'];
  return {tone, mark, headline, reason: rest.join(': ')};
}

function verdictView(status, report, stale) {
  const {tone, mark, headline, reason} = judge(status), {remedy, code} = status.verdict;
  const active = status.namenodes.filter(nn => nn.role === 'active');
  return el('div.verdict.' + tone, sign(tone, stale ? '?' : mark), el('div',
    el('h2', stale ? 'The present state is unknown' : headline),
    el('p', stale && el('b', `At ${clock(status.at)}: ${headline}: `), prose(reason)),
    remedy && el('p', el('b', 'What to do: '), prose(remedy)),
    report.drills.running && el('p', el('b', 'A drill is running: '), report.drills.running.doing),
    code && notes(active.length === 1 && `${active[0].id} is active`, 'In the runbook: ' + code)));
}

const severities = new Map([
  ['blocker', ['bad', 'Blocker']], ['doubt', ['warn', 'Unknown']], ['warning', ['warn', 'Warning']], ['advice', ['plain', 'Advice']],
]);

function findingsView(status, report) {
  const {halted} = report.drills, inVerdict = Boolean(status.verdict.code);
  const findings = status.findings.slice(inVerdict ? 1 : 0);
  if (halted) {
    findings.push({
      severity: 'warning', cause: `drill ${halted.id} failed, which has stopped the schedule: ${(halted.failures ?? []).join('; ')}`,
      remedy: 'Mend the cause, then run `haadmin -drill -acknowledge`',
    });
  }
  return findings.length > 0 && [el('h2', inVerdict ? 'Other findings' : 'Findings'), el('ul.card.rows', findings.map(f =>
    el('li.finding', state(...severities.get(f.severity) ?? ['warn', f.severity]),
      el('div', el('p', prose(f.cause)), el('p.soft', prose(f.remedy))), el('small', f.code))))];
}

// unreached returns the tone and word for a member that told us nothing.
const unreached = member => member.reach !== 'up' && [member.reach === 'denied' ? 'warn' : 'bad', member.reach];
const behind = member => member.lag > 0 && count(member.lag) + ' behind';
const maker = member => member.maker === 'java' && el('small', ' Java');
const notes = (...parts) => el('p', el('small', parts.filter(Boolean).join(' · ')));

function journalState(jn) {
  if (!jn.formatted) return ['bad', 'unformatted'];
  if (jn.writing === 'no') return ['warn', 'not writing'];
  return ['good', jn.writing === 'yes' ? 'writing' : 'up'];
}

function ensembleState(member) {
  if (member.mode === 'looking') return ['bad', 'no quorum'];
  return [member.mode === 'read-only' ? 'warn' : 'good', member.mode || 'up'];
}

function band(title, members, stateOf, note) {
  if (!members?.length) return false;
  const states = members.map(m => unreached(m) || stateOf(m));
  return el('div.card.band',
    el('div.spread', el('h3', title), el('small', note)),
    el('ul.members', members.map((m, i) => el('li.member.' + states[i][0],
      el('div.spread', el('span', m.address, maker(m)), state(...states[i])), notes(behind(m), m.error)))));
}

function nameNodeState(nn) {
  if (nn.unhealthy) return ['bad', nn.role + ', unhealthy'];
  if (nn.safeMode) return ['warn', nn.role + ', in safe mode'];
  if (nn.role === 'initializing') return ['warn', 'starting'];
  return ['good', nn.role];
}

function hostView(status, nn) {
  const controller = status.controllers.find(c => c.namenode === nn.id), {election} = status;
  const [tone, words] = unreached(nn) || nameNodeState(nn), active = nn.role === 'active';
  const hold = election?.maintenance?.find(h => h.namenode === nn.id);
  let edits = el('div.wire.cut', '\u00a0'), lock = el('div.wire.cut', '\u00a0');
  if (active) edits = el('div.wire.strong', 'writes edits');
  else if (nn.role && nn.role !== 'initializing') edits = el('div.wire', 'reads edits', nn.lag > 0 && ', ' + behind(nn));
  if (election?.holder === nn.id) lock = el('div.wire.strong', 'holds the lock');
  else if (status.verdict.canFailOver === 'yes' && status.verdict.candidates.includes(nn.id)) lock = el('div.wire', 'could take over');
  const card = el(`div.card.${tone}.${active ? 'active' : ''}`,
    el('div.spread', el('h3', nn.id), state(tone, words)),
    notes(nn.address, nn.error),
    hold && el('p', state('warn', 'held back'), ` until ${dateAndClock(hold.until)}`),
    controller && el('div.spread.controller', el('span', 'Controller', maker(controller)),
      state(...unreached(controller) || ['good', 'up'])));
  card.dataset.namenode = nn.id;
  return el('div.host', status.journalnodes.length ? edits : el('div'), card, lock);
}

function topologyView(status) {
  const epoch = Math.max(0, ...status.journalnodes.map(jn => jn.epoch ?? 0)), {election} = status;
  let lock = 'the lock cannot be read';
  if (election?.reach === 'up') lock = election.holder ? election.holder + ' holds the lock' : 'nobody holds the lock';
  return [
    band('JournalNodes', status.journalnodes, journalState, epoch > 0 && 'epoch ' + epoch),
    el('div.hosts', status.namenodes.map(nn => hostView(status, nn))),
    band('ZooKeeper', status.ensemble, ensembleState, lock),
  ];
}
