// Elements, signs and numbers. A string only ever becomes a text node.

// el('p.soft', ...) makes an element. Children may be nested in arrays, and false or empty ones are left out.
function el(name, ...children) {
  const [tag, ...classes] = name.split('.').filter(Boolean);
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

function styled(node, style) {
  Object.assign(node.style, style);
  return node;
}

// show changes only what differs, so that an update spares the reader's selection and focus.
function show(id, ...children) {
  const tagOf = node => [node.nodeName, node.nodeValue, ...[...node.attributes ?? []].map(a => a.name + '=' + a.value).sort()].join();
  const patch = (old, fresh) => {
    const wanted = [...fresh.childNodes];
    while (old.childNodes.length > wanted.length) old.lastChild.remove();
    wanted.forEach((node, i) => {
      const there = old.childNodes[i];
      if (!there) old.append(node);
      else if (tagOf(there) === tagOf(node)) patch(there, node);
      else there.replaceWith(node);
    });
  };
  patch(document.getElementById(id), el('div', children));
}

const signs = {good: '✓', warn: '!', bad: '✕', plain: '·'};

function sign(tone, text = signs[tone]) {
  const node = el('span.sign', text);
  node.ariaHidden = 'true';
  return node;
}

const state = (tone, words) => el('span.state.' + tone, sign(tone), words);

// prose sets `commands` apart.
const prose = text => (text ?? '').split('`').map((part, i) => i % 2 ? el('code', part) : part);

const count = n => n.toLocaleString('en');

function duration(nanoseconds) {
  const ms = nanoseconds / 1e6;
  if (ms < 10) return ms.toFixed(1) + ' ms';
  if (ms < 1000) return ms.toFixed(0) + ' ms';
  if (ms < 120e3) return +(ms / 1000).toPrecision(3) + ' s';
  return (ms / 60e3).toFixed(0) + ' min';
}

const clock = time => new Date(time).toLocaleTimeString('en-GB');
const dateAndClock = time => new Date(time).toLocaleDateString('sv') + ' ' + clock(time);

// ago takes now from the controller, whose clock may not be the reader's.
function ago(time, now) {
  const minutes = (now - Date.parse(time)) / 60e3;
  if (minutes < 1) return 'under a minute ago';
  if (minutes < 120) return Math.floor(minutes) + ' min ago';
  if (minutes < 48 * 60) return Math.floor(minutes / 60) + ' hours ago';
  return Math.floor(minutes / 24 / 60) + ' days ago';
}
