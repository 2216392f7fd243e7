// A web service on Express and Handlebars. It prints its port, and the monotonic time at /clock.
'use strict';
const express = require('express');
const handlebars = require('handlebars');

const products = Array.from({ length: 400 }, (_, id) => ({
    id,
    name: `Product <${(id * 7919) % 1009}> & co`,
    price: ((id * 104729) % 9973) / 100,
    tags: [`colour${id % 7}`, `size${id % 5}`],
}));

const page = handlebars.compile(
    '<h1>{{title}}</h1>{{#each items}}<li id="{{id}}">{{name}}: {{price}} {{#each tags}}<i>{{this}}</i>{{/each}}{{/each}}',
);

function score(product, words) {
    let total = 0;
    for (const word of words) if (product.tags.includes(word) || product.name.includes(word)) total++;
    return total;
}

function search(query) {
    const words = query.filter.words.split(' ');
    return products
        .filter((product) => score(product, words) > 0)
        .sort((a, b) => a.price - b.price)
        .slice(0, 20);
}

const app = express();
app.get('/clock', (request, response) => response.send(String(process.hrtime.bigint() / 1000n)));
app.get('/api/search', (request, response) => response.json(search(request.query)));
app.get('/shop/:title', (request, response) => {
    response.cookie('seen', request.params.title);
    response.send(page({ title: request.params.title, items: search(request.query) }));
});
const server = app.listen(0, '127.0.0.1', () => console.log(`ready ${server.address().port}`));
process.on('SIGTERM', () => process.exit(0));
