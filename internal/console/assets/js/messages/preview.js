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
    const looks = new frame.contentWindow.CSSStyleSheet();
    looks.replaceSync(':where(a[title]) { color: LinkText; text-decoration: underline }');
    frame.contentDocument.adoptedStyleSheets = [looks];
    frame.contentDocument.documentElement.replaceWith(select(mail, ':root')[0]);
    note.textContent = `Scripts, links and remote content are off${images ? `: ${plural(images, 'image')} left out` : ''}.`;
  }, { once: true });
  return h('div', frame, note);
}

// By way of the prototype, since an element's name shadows a document's own properties.
const select = (mail, selector) => Document.prototype.querySelectorAll.call(mail, selector);

/** Returns how many images it left out. A link keeps its address as a tooltip. */
function disarm(mail) {
  for (const element of select(mail, 'script, link, meta, base, template, iframe, frame, object, embed, animate, set')) element.remove();
  for (const link of select(mail, 'a, area')) {
    link.setAttribute('title', link.getAttribute('href') ?? '');
    link.removeAttribute('href');
    link.removeAttribute('xlink:href');
  }
  const images = select(mail, 'img[src]:not([src^="data:" i])');
  for (const image of images) image.removeAttribute('src');
  return images.length;
}
