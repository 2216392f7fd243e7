// Makes elements. Text only ever becomes a text node, so no name can turn into markup.
/* exported make, makeButton */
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
