// Makes elements. Text only ever becomes a text node, so no name can turn into markup.
/* exported make, makeShape, makeButton, placeTooltip, hideOnSwipe */
'use strict';

/**
 * An HTML element, in an SVG document too.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function make(tag, attributes = {}, ...children) {
    const element = document.createElementNS('http://www.w3.org/1999/xhtml', tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children);
    return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/** @param {string} label @param {() => void} action */
function makeButton(label, action) {
    const button = make('button', { type: 'button' }, label);
    button.addEventListener('click', action);
    return button;
}

/** @param {string} tag @param {Record<string, string | number>} attributes */
function makeShape(tag, attributes, text = '') {
    const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
    element.textContent = text;
    return element;
}

/**
 * Shows `content` near a point of the window.
 * @param {HTMLElement} element @param {number} x @param {number} y @param {Node[]} content
 */
function placeTooltip(element, x, y, ...content) {
    element.replaceChildren(...content);
    element.hidden = false;
    const { width, height } = element.getBoundingClientRect();
    const top = y + 18 + height < innerHeight ? y + 18 : y - 18 - height;
    element.style.left = `${Math.max(4, Math.min(x + 12, innerWidth - width - 20))}px`;
    element.style.top = `${Math.max(4, top)}px`;
}

/**
 * A finger has no pointer that leaves, so its tooltip stays until the next touch or swipe.
 * @param {() => void} hide @returns {() => void} ends that
 */
function hideOnSwipe(hide) {
    const listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    for (const name of /** @type {const} */ (['pointerdown', 'pointercancel']))
        addEventListener(name, ({ pointerType }) => pointerType === 'touch' && hide(), options);
    return () => listening.abort();
}
