// Shows a message's HTML, which anyone may have written.
//
// The frame's sandbox stops scripts, forms and pop-ups, and preview.html's own policy stops every
// fetch. What is removed here is what neither stops: hints that open a connection, and links.

import { h } from '../dom.js';
import { plural } from '../format.js';

export function preview(html) {
  const frame = h('iframe', { sandbox: 'allow-same-origin', src: 'assets/preview.html', title: 'The message’s HTML' });
  const note = h('p.footnote');
  frame.addEventListener('load', () => {
    // The frame's parser, not the console's, so that the frame's policy judges the inline styles.
    const mail = new frame.contentWindow.DOMParser().parseFromString(html, 'text/html');
    const images = disarm(mail);
    frame.contentDocument.documentElement.replaceWith(mail.documentElement);
    note.textContent = `Scripts, links and remote content are off${images ? `: ${plural(images, 'image')} left out` : ''}.`;
  }, { once: true });
  return h('div', frame, note);
}

/** Returns how many images it left out. */
function disarm(mail) {
  // By way of the prototype, since an element named "querySelectorAll" would shadow the method.
  const all = (selector) => Document.prototype.querySelectorAll.call(mail, selector);
  for (const element of all('script, link, meta, base, iframe, frame, object, embed, animate, set')) element.remove();
  for (const link of all('a, area')) {
    link.setAttribute('title', link.getAttribute('href') ?? '');
    link.removeAttribute('href');
    link.removeAttribute('xlink:href');
  }
  const images = all('img[src]:not([src^="data:" i])');
  for (const image of images) image.removeAttribute('src');
  return images.length;
}
