// chdb-front.js DIRECTORY: current ClickHouse's engine, as its makers package it for Node.js,
// behind as much of the server's HTTP interface as the collector uses. It prints its URL.
'use strict';
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const { buffer } = require('node:stream/consumers');
const { Session } = require('chdb');

const directory = path.resolve(process.argv[2]);
const session = new Session(path.join(directory, 'data'));
const rowsFile = path.join(directory, 'rows');

async function run(parameters, body) {
    let query = body.toString();
    for (const [name, value] of parameters) {
        if (name === 'database') {
            await session.queryAsync(`USE ${value}`);
        } else if (name === 'query') {
            fs.writeFileSync(rowsFile, body);
            query = value.replace('FORMAT', `FROM INFILE '${rowsFile}' FORMAT`);
        } else if (name !== 'wait_end_of_query' && name !== 'query_id') {
            // Unlike a server's, these settings outlast the request.
            await session.queryAsync(`SET ${name} = '${name === 'max_query_size' ? 1 << 28 : value}'`);
        }
    }
    const format = query.endsWith('FORMAT RowBinary') ? 'RowBinary' : 'TSV';
    return (await session.queryAsync(query, { format })).bytes();
}

let last = Promise.resolve();
const server = http.createServer(async (request, response) => {
    const body = await buffer(request);
    last = last
        .then(() => run(new URL(request.url, 'http://127.0.0.1').searchParams, body))
        .then(
            (answer) => response.end(answer),
            (error) => response.writeHead(500).end(error.message),
        );
});
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
