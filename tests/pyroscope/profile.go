// The stand-in's reader of pprof. It shares nothing with pmprof's.
package main

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// A message holds each field's values by its number. Malformed data panics.
type message struct {
	numbers map[uint64][]uint64
	blobs   map[uint64][][]byte
}

func must(holds bool, format string, values ...any) {
	if !holds {
		panic(fmt.Sprintf(format, values...))
	}
}

func varint(data *[]byte) uint64 {
	value, length := binary.Uvarint(*data)
	must(length > 0, "bad varint")
	*data = (*data)[length:]
	return value
}

func parse(data []byte) message {
	m := message{map[uint64][]uint64{}, map[uint64][][]byte{}}
	for len(data) > 0 {
		tag := varint(&data)
		must(tag&7 == 0 || tag&7 == 2, "wire type %d", tag&7)
		value := varint(&data)
		if tag&7 == 0 {
			m.numbers[tag>>3] = append(m.numbers[tag>>3], value)
		} else {
			m.blobs[tag>>3] = append(m.blobs[tag>>3], data[:value])
			data = data[value:]
		}
	}
	return m
}

// Packed or not.
func (m message) list(field uint64) []uint64 {
	values := m.numbers[field]
	for _, blob := range m.blobs[field] {
		for len(blob) > 0 {
			values = append(values, varint(&blob))
		}
	}
	return values
}

func (m message) number(field uint64) uint64 {
	return append(m.list(field), 0)[0]
}

func (m message) children(field uint64) (all []message) {
	for _, blob := range m.blobs[field] {
		all = append(all, parse(blob))
	}
	return all
}

func (m message) table(field uint64) map[uint64]message {
	rows := map[uint64]message{}
	for _, row := range m.children(field) {
		_, isTaken := rows[row.number(1)]
		must(row.number(1) != 0 && !isTaken, "an id is 0 or repeated")
		rows[row.number(1)] = row
	}
	return rows
}

type profile struct {
	Millis     int64              `json:"ms"`
	Size       int                `json:"size"`
	Columns    []string           `json:"columns"`
	PeriodType string             `json:"period_type"`
	Period     uint64             `json:"period"`
	Samples    int                `json:"samples"`
	Depth      int                `json:"depth"`
	Totals     [2]int64           `json:"totals"`
	Stacks     map[string][]int64 `json:"stacks"` // root first
}

func unzip(raw []byte) []byte {
	reader, err := gzip.NewReader(bytes.NewReader(raw))
	if err == nil {
		raw, err = io.ReadAll(reader)
	}
	must(err == nil, "gzip: %v", err)
	return raw
}

func readProfile(raw []byte) *profile {
	data := unzip(raw)
	top := parse(data)
	texts := top.blobs[6]
	must(len(texts[0]) == 0, "string 0 should be empty string")
	for _, text := range texts {
		must(utf8.Valid(text), "invalid utf8 string hex: %x", text)
	}
	valueType := func(m message) string {
		return fmt.Sprintf("%s:%s", texts[m.number(1)], texts[m.number(2)])
	}
	p := &profile{Millis: int64(top.number(9) / 1e6), Size: len(data),
		PeriodType: valueType(top.children(11)[0]), Period: top.number(12), Stacks: map[string][]int64{}}
	for _, column := range top.children(1) {
		must(!strings.Contains(valueType(column), "-"), "sample type contains -")
		p.Columns = append(p.Columns, valueType(column))
	}
	mappings, locations, functions := top.table(3), top.table(4), top.table(5)
	names := map[uint64][]string{}
	for id, location := range locations {
		must(mappings[location.number(2)].number(1) != 0, "a mapping is missing")
		for _, line := range location.children(4) {
			name := texts[functions[line.number(1)].number(2)]
			must(len(name) > 0, "a function is missing")
			names[id] = append([]string{string(name)}, names[id]...)
		}
	}
	for _, sample := range top.children(2) {
		p.add(sample.list(1), sample.list(2), names)
	}
	return p
}

func (p *profile) add(locations, values []uint64, names map[uint64][]string) {
	must(len(values) == len(p.Columns), "sample value length mismatch")
	var path []string
	for i := len(locations) - 1; i >= 0; i-- {
		must(names[locations[i]] != nil, "a location is missing")
		path = append(path, names[locations[i]]...)
	}
	stack := strings.Join(path, ";")
	if p.Stacks[stack] == nil {
		p.Stacks[stack] = make([]int64, len(values))
	}
	for i, value := range values {
		must(int64(value) > 0 || (value == 0 && i < len(values)-1), "a value is not positive")
		p.Stacks[stack][i] += int64(value)
		p.Totals[i] += int64(value)
	}
	p.Samples++
	if len(locations) > p.Depth {
		p.Depth = len(locations)
	}
}
