// A function's lines with their shares, beside the source if the data has it.
/* global make, UNITS */
/* exported makeLines */
'use strict';

/** @param {number} share @param {number} most */
function lineCell(share, most) {
    const cell = make('td', { class: 'pm-heat' }, share > 0 ? UNITS.share.value(share) : '');
    cell.style.setProperty('--share', `${(100 * share) / most}%`);
    return cell;
}

/** @param {LinesData} part @param {boolean} namesBuild */
function makeLinesOfFile({ file, build_id, source_file, total, lines }, namesBuild) {
    const indent = Math.min(...lines.map(({ source }) => (source?.trim() ? source.search(/\S/) : Infinity)));
    const rows = lines.map((row, i) => {
        const isApart = source_file && i > 0 && row.line !== (lines[i - 1].line ?? 0) + 1;
        const cells = [lineCell(row.self, total), lineCell(row.total, total), make('td', { class: 'pm-quiet' }, `${row.line ?? 'none'}`)];
        return make('tr', isApart ? { class: 'pm-apart' } : {}, ...cells, make('td', {}, row.source?.slice(indent) ?? ''));
    });
    const head = make('tr', {}, ...['Self', 'Total', 'Line', ''].map((title) => make('th', { scope: 'col' }, title)));
    const build = namesBuild && build_id ? `, build ${build_id.slice(0, 12)}` : '';
    const advice = source_file ? '' : '. For its source, give --source-dir.';
    return [
        make('p', { class: 'pm-small pm-lines-title' }, `Lines in ${source_file ?? file}${build}${advice}`),
        make('div', { class: 'pm-scroll pm-lines' }, make('table', {}, make('thead', {}, head), make('tbody', {}, ...rows))),
    ];
}

/** @param {PictureData} data @param {number} name */
function makeLines(data, name) {
    const parts = (data.lines ?? []).filter((part) => part.name === name);
    return parts.flatMap((part) => makeLinesOfFile(part, parts.length > 1));
}
