"""json_job.py ROUNDS: encodes and decodes a list of orders."""

import json
import sys

orders = [
    {"id": number, "note": "fragile " * (number % 100), "lines": [{"item": line} for line in range(number % 80)]}
    for number in range(1000)
]
for _ in range(int(sys.argv[1])):
    for order in orders:
        assert json.loads(json.dumps(order)) == order
